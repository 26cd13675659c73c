import numpy as np
import pandas as pd
import pytest

import sigssm
from bench.edge_tests import DESIGNS, DYNAMICS, module_rates, rates, simulated
from sigssm import InputError
from tests.oracles import gaussian


@pytest.fixture(scope="module")
def chain():
    data, _ = simulated(DYNAMICS["chain"], 0, missing=0.05)
    return sigssm.fit(data, 3, restarts=2), data


@pytest.mark.parametrize("design", ["even", "uneven"])
@pytest.mark.parametrize("dynamics", ["chain", "zero"])
def test_bootstrap_is_calibrated(dynamics, design):
    found = rates(DYNAMICS[dynamics], 10, restarts=2, **DESIGNS[design])
    assert found["false positives"] <= 0.06
    assert found["FDR"] < 0.1
    if (dynamics, design) == ("chain", "even"):
        assert found["power"] >= 0.8


@pytest.mark.parametrize("design", ["noisy, with gaps", "batches, removed"])
def test_bootstrap_is_calibrated_on_harder_data(design):
    found = rates(DYNAMICS["chain"], 10, restarts=2, **DESIGNS[design])
    assert found["false positives"] <= 0.06
    assert found["power"] >= 0.5


def test_a_course_that_F_can_follow_exactly_is_no_evidence():
    found = rates(DYNAMICS["zero"], 5, restarts=1, **DESIGNS["one short path"])
    assert found["false positives"] <= 0.06
    assert found["FDR"] == 0


def test_permutation_is_calibrated():
    found = rates(DYNAMICS["chain"], 2, "permutation", restarts=2)
    assert found["false positives"] <= 0.06 < found["power"]


def test_uncertainty_of_modules_is_calibrated():
    found = module_rates(DYNAMICS["chain"], 10)
    assert found["F covered"] >= 0.9
    assert 0.01 <= found["false members"] <= 0.07


def test_module_tables_hold_the_models_values(chain):
    model, data = chain
    network = sigssm.edge_test(model, data, top=1)
    links, members = network.module_links, network.membership
    np.testing.assert_array_equal(
        links["weight"], model.F[links["target"] - 1, links["source"] - 1]
    )
    assert links.loc[0, "source"] == links.loc[0, "target"]  # a chain's largest entries
    assert links.loc[0, "q"] < 0.001
    cells = members["module"] - 1, data.rows_of(members["gene"])
    np.testing.assert_array_equal(members["weight"], model.D[cells])
    assert (members.groupby("module").head(15)["q"] < 0.01).all()


@pytest.mark.core
@pytest.mark.parametrize("method", ["bootstrap", "permutation"])
def test_edges_are_psi_and_depend_only_on_the_seed(chain, method):
    model, data = chain
    edges = sigssm.edge_test(model, data, method, 10, None, threads=1).edges
    cells = data.rows_of(edges["target"]), data.rows_of(edges["source"])
    np.testing.assert_allclose(edges["weight"], gaussian.psi(model)[cells], atol=1e-12)
    assert (edges["p"] > 0).all()
    backwards = data.take(slice(None, None, -1), slice(None, None, -1))
    pd.testing.assert_frame_equal(
        edges, sigssm.edge_test(model, backwards, method, 10, None, threads=2).edges
    )
    assert not edges.equals(sigssm.edge_test(model, data, method, 10, None, seed=1).edges)


def test_an_empty_result_is_explained():
    data, _ = simulated(DYNAMICS["zero"], 0, times=range(4), series=2)
    network = sigssm.edge_test(sigssm.fit(data, 2, restarts=2), data)
    assert len(network) == network.significant == 0
    assert "degrees of freedom" in network.notes[0]


@pytest.mark.core
@pytest.mark.parametrize(
    "options",
    [{"trajectory": "shared"}, {"center": False}, {"prior": False}, {"k": 1}, {"k": 6}],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::sigssm.ConvergenceWarning")
def test_every_kind_of_model_is_tested(options):
    data, _ = sigssm.simulate(33, 2, [0, 1, 2, 4, 7], 3, missing=0.05)
    data = data.replace(values=np.vstack([data.values[:-5], *[data.values[-1]] * 4, [0] * 15]))
    model = sigssm.fit(data, **{"k": 2, "restarts": 1, "max_iter": 100} | options)
    network = sigssm.edge_test(model, data, resamples=10, fdr=None)
    assert len(network) == 32**2
    for table in (network.edges, network.module_links, network.membership):
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)
        assert table["p"].between(0, table["q"] + 1e-12).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "jackknife"}, "method must be"),
        ({"resamples": 1}, "resamples must be"),
        ({"fdr": 5}, "fdr must be"),
        ({"top": 0}, "top must be"),
    ],
)
def test_bad_options(chain, options, message):
    with pytest.raises(InputError, match=message):
        sigssm.edge_test(*chain, **options)


def test_data_that_is_not_the_models(chain):
    model, data = chain
    with pytest.raises(InputError, match="lacks 1 of the model's 120 genes: gene1"):
        sigssm.edge_test(model, data.take(slice(1, None)))
    with pytest.raises(InputError, match="named like x0"):
        sigssm.edge_test(model, data.replace(genes=[f"x{n}" for n in range(120)]))
    fewer = data.take(samples=data.replicates != "1")
    with pytest.raises(InputError, match="several conditions"):
        sigssm.edge_test(model, fewer.replace(conditions=fewer.replicates))
    assert "other samples" in sigssm.edge_test(model, fewer, resamples=10).notes[0]


def test_too_many_pairs_to_list():
    data, truth = sigssm.simulate(2237, 1, range(4), 1)
    with pytest.raises(InputError, match="limit is 2,236"):
        sigssm.edge_test(truth, data, fdr=None)
