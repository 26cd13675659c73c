"""The fit's gain from threads, and the time and memory of a whole job."""

import resource
from functools import partial

import sigssm
from bench._timing import best_seconds, show
from bench.ssm_iteration import iterations_of
from sigssm.jobs import thread_count


def main():
    usual, _ = sigssm.simulate(2200, 4, range(6), 6)
    large, _ = sigssm.simulate(20000, 8, range(12), 6)
    whole = partial(sigssm.select, usual, range(1, 10), "bic", g=0.8, restarts=100)
    counts = [count for count in (1, 2, 4, 8, 16, 32) if count <= thread_count(None)]
    seconds = best_seconds(*(partial(whole, threads=count) for count in counts), repeats=2)
    print("2200 x 36, k = 1..9, 100 restarts each")
    show(
        {"threads": n, "s": s, "gain": seconds[0] / s} for n, s in zip(counts, seconds, strict=True)
    )

    calls = [call for count in counts for call in iterations_of(large, 8, 500, count)]
    seconds = best_seconds(*calls)
    each = [(long - short) / 500 for long, short in zip(seconds[::2], seconds[1::2], strict=True)]
    print("One fit of 20,000 x 72, k = 8")
    show(
        {"threads": n, "us an iteration": 1e6 * s, "gain": each[0] / s, "set-up s": set_up}
        for n, s, set_up in zip(counts, each, seconds[1::2], strict=True)
    )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
