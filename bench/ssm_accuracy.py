"""How often the default finds the true k, and how well curves predict a left-out time."""

import numpy as np

import sigssm
from bench._timing import DATA, show

# genes, times, series, k
DESIGNS = [(300, 12, 1, 3), (1000, 12, 1, 2), (100, 12, 1, 4), (1000, 6, 2, 2), (500, 8, 3, 5),
           (40, 10, 4, 3)]  # fmt: skip
SERIES = [("arth800/arth800.tsv", None), ("tcell/tcell34.tsv", None), ("kao/expression.tsv", None),
          ("gasch/heat_shock_1.tsv", None), ("spellman/alpha.tsv", None),
          ("spellman/cdc15.tsv", None), ("shoemaker/influenza_lung.tsv", "K"),
          ("fission/counts.tsv.gz", "wt")]  # fmt: skip


def times_right(genes, times, series, k, noise, runs=10):
    drawn = (sigssm.simulate(genes, k, range(times), series, s, noise=noise) for s in range(runs))
    return sum(sigssm.fit(data, restarts=1).k == k for data, _ in drawn)


def left_out_error(data, **options):
    """The curves' squared error at each inner time, left out in turn, over that of lines drawn
    between each replicate's neighbouring measurements."""
    ours = lines = 0.0
    for time in np.unique(data.times)[1:-1]:
        rest = data.take(samples=data.times != time)
        model = sigssm.fit(rest, **options)
        curves, rest = model.smooth(rest, [time]), rest.subset(model.genes)
        for sample in np.flatnonzero(data.times == time):
            own = rest.replicates == data.replicates[sample]
            times, values = rest.times[own], rest.values[:, own]
            if not times.min(initial=time) < time < times.max(initial=time):
                continue
            before, after = np.flatnonzero(times < time)[-1], np.flatnonzero(times > time)[0]
            share = (time - times[before]) / (times[after] - times[before])
            line = values[:, before] * (1 - share) + values[:, after] * share
            curve = curves.values[:, curves.replicates == data.replicates[sample]][:, 0]
            truth = data.values[data.rows_of(model.genes), sample]
            known = np.isfinite(line + truth)
            ours += np.square(curve - truth)[known].sum()
            lines += np.square(line - truth)[known].sum()
    return ours / lines


def main():
    print("Runs of 10 that chose the true k, by noise SD")
    show(
        {"genes, times, series, k": design}
        | {noise: times_right(*design, noise) for noise in (0.1, 0.25, 0.5, 1.0)}
        for design in DESIGNS
    )
    for name, condition in SERIES if DATA.exists() else []:
        data = sigssm.read(DATA / name).subset(condition=condition)
        data = data.replace(values=np.log2(data.values + 1)) if "counts" in name else data
        print(f"{name}: {left_out_error(data):.2f} of linear interpolation's error", flush=True)
