import runpy

import numpy as np
import pytest

import sigssm
from bench.ssm_accuracy import left_out_error

SERIES = [
    ("arth800/arth800.tsv", None),
    ("tcell/tcell34.tsv", None),
    ("gasch/heat_shock_1.tsv", None),
    ("spellman/alpha.tsv", None),
    ("shoemaker/influenza_lung.tsv", "K"),
]


@pytest.mark.parametrize("g", [0.8, None])
@pytest.mark.parametrize(("name", "condition"), SERIES)
def test_objective_is_that_of_the_reference_program(shared, name, condition, g):
    numpy_em = runpy.run_path(shared / "reference/numpy_em.py")
    values, steps = numpy_em["load"](str(shared / "data" / name), condition)
    problem = numpy_em["Problem"](values[:600], steps, 3)
    objective = numpy_em["fit"](problem, numpy_em["start"](problem, g), g)[1]
    data = sigssm.TimeCourse(values[:600].reshape(problem.p, -1), np.tile(steps, problem.m))
    model = sigssm.fit(data, 3, g=g, restarts=4)
    assert model.restart_table["objective"][0] == pytest.approx(objective, abs=0.01)
    assert model.objective > objective - 0.01


@pytest.mark.parametrize(("name", "condition"), SERIES)
def test_defaults_converge(shared, name, condition):
    model = sigssm.fit(sigssm.read(shared / "data" / name).subset(condition=condition))
    assert model.converged
    assert model.monotone


@pytest.mark.parametrize("name", ["arth800/arth800.tsv", "kao/expression.tsv"])
def test_curves_predict_a_left_out_time(shared, name):
    assert left_out_error(sigssm.read(shared / "data" / name), restarts=2) < 1.1
