"""An EM iteration beside statsmodels and dynamax, in CPU time."""

import time
import warnings
from functools import partial

from threadpoolctl import threadpool_limits

import sigssm
from bench._timing import best_seconds, show
from bench.ssm_iteration import iterations_of


def statsmodels_calls(data, k, count):
    """It takes one series, so the replicates are joined end to end."""
    from statsmodels.tsa.statespace.dynamic_factor_mq import DynamicFactorMQ

    model = DynamicFactorMQ(data.values.T, factor_multiplicities=k, idiosyncratic_ar1=False)
    model.ssm.filter_collapsed = True
    fit = partial(model.fit_em, model.start_params, tolerance=0, return_params=True,
                  llf_decrease_action="ignore")  # fmt: skip
    return partial(fit, maxiter=count + 1), partial(fit, maxiter=1)


def dynamax_calls(data, k, count):
    """One compiled EM step, so that compilation stays out of the timing."""
    import jax
    from dynamax.linear_gaussian_ssm import LinearGaussianSSM

    jax.config.update("jax_enable_x64", True)
    series = jax.numpy.array(data.values.T.reshape(len(set(data.replicates)), -1, len(data.genes)))
    model = LinearGaussianSSM(k, len(data.genes))
    start, properties = model.initialize(jax.random.PRNGKey(0))

    @jax.jit
    def step(parameters):
        sums, _ = jax.vmap(partial(model.e_step, parameters))(series, None)
        return model.m_step(parameters, properties, sums, None)[0]

    def run(steps):
        for _ in range(steps):
            jax.block_until_ready(step(start))

    run(1)
    return partial(run, count + 1), partial(run, 1)


def main():
    rows = []
    for peer, shape, count in [
        (statsmodels_calls, (2200, 4, range(6), 6), 3),
        (statsmodels_calls, (58, 5, range(10), 34), 30),
        (dynamax_calls, (58, 5, range(10), 34), 200),
    ]:
        data, k = sigssm.simulate(*shape)[0], shape[1]
        with warnings.catch_warnings(action="ignore"):
            calls = *peer(data, k, count), *iterations_of(data, k, 3000)
            with threadpool_limits(1):
                seconds = best_seconds(*calls, repeats=3, clock=time.process_time)
        theirs, ours = (seconds[0] - seconds[1]) / count, (seconds[2] - seconds[3]) / 3000
        rows.append(
            {"peer": peer.__name__.removesuffix("_calls"), "genes x samples": data.values.shape}
            | {"peer us": 1e6 * theirs, "sigssm us": 1e6 * ours, "ratio": theirs / ours}
        )
    show(rows)
