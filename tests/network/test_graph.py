import json
import tracemalloc
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigssm
from sigssm import InputError, Network
from tests.oracles import gaussian, graphs

ODD = ['=a "b" <c>', "β actin", "c\td"]


@pytest.fixture
def network():
    return graphs.network_of(graphs.random_weights(40, 0.05, 2))


@pytest.fixture
def odd():
    edges = {
        "source": [ODD[0], ODD[1]],
        "target": ODD[1:],
        "weight": [2, -1.5],
        "q": [0.01, np.nan],
    }
    notes = pd.DataFrame({"id": ["x1"], "kind": ["factor"]}, [ODD[1]])
    return Network(pd.DataFrame(edges), pd.Index([*ODD, "alone"])).annotate(notes)


def pairs(network):
    return set(zip(network.edges["source"], network.edges["target"], strict=True))


def test_degrees_and_autoregulation_agree_with_networkx(network):
    graph, table = nx.DiGraph(pairs(network)), network.degrees()
    assert set(network.autoregulation().index) == set(nx.nodes_with_selfloops(graph)) != set()
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    assert table["incoming"].to_dict() == dict(graph.in_degree)
    assert (table["activates"] + table["represses"]).to_dict() == dict(graph.out_degree)
    assert list(network.hubs(3)["degree"]) == sorted(dict(graph.degree).values())[:-4:-1]
    assert len(network.hubs(None, 5)) == sum(degree >= 5 for _, degree in graph.degree)


@pytest.mark.parametrize("distance", [0, 1, 2, 10**9])
@pytest.mark.parametrize("direction", ["both", "downstream", "upstream"])
def test_subnetwork_agrees_with_networkx(network, distance, direction):
    graph, seeds = nx.DiGraph(pairs(network)), list(network.hubs(3).index)
    walked = {"both": graph.to_undirected(), "downstream": graph, "upstream": graph.reverse()}
    near = nx.multi_source_dijkstra_path_length(walked[direction], seeds, distance)
    assert pairs(network.subnetwork(seeds, distance, direction)) == set(graph.subgraph(near).edges)


def test_genes_that_do_not_match_are_reported_or_refused(network):
    part = network.subnetwork(["G1", "TP53"], 1)
    assert pairs(part) == pairs(network.subnetwork("g1", 1))
    assert "1 of the 2 genes listed, which were not analysed: TP53" in repr(part)
    with pytest.raises(InputError, match=r"TP53.*g0, g1"):
        network.subnetwork(["TP53"])
    with pytest.raises(InputError, match=r"TP53.*g0, g1"):
        network.annotate(pd.DataFrame({"gene": ["TP53"], "kind": ["factor"]}))


def test_filters(network):
    weight = network.edges["weight"]
    assert len(network.filter("weight>0", "|weight| <= 1")) == weight.between(0, 1).sum()
    assert len(network.filter("abs(weight) >= 1")) == len(network.filter(threshold=1))
    first = network.edges["source"][0]
    assert set(network.filter(f"source == '{first}'").edges["source"]) == {first}
    assert set(network.filter("weight < 0", top=3).weights) == set(weight.nsmallest(3))
    for rule, message in [("q < 1", "no q"), ("weight", "not like"), ("weight<1 or 2", "number")]:
        with pytest.raises(InputError, match=message):
            network.filter(rule)


def test_a_subclass_keeps_its_fields(network):
    @dataclass(frozen=True, repr=False, eq=False, kw_only=True)
    class Tested(Network):
        resamples: int

    assert Tested(network.edges, network.genes, resamples=7).filter(top=2).resamples == 7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kind,gene\nfactor,g1\nkinase,G1\nfactor,other\n", {"kind": "factor; kinase"}),
        ("g1\tfactor\ng2\tkinase\n", {"column2": "factor"}),
        ("other\tfactor\ng1\tfactor\n", {"column2": "factor"}),
    ],
)
def test_annotations_from_a_file(network, tmp_path, text, expected):
    (tmp_path / "notes.txt").write_text(text)
    table = network.annotate(tmp_path / "notes.txt").degrees()
    assert table.loc["g1", list(expected)].to_dict() == expected
    assert not table.isna().any(axis=None)


def test_exports_read_back(odd, tmp_path):
    for ending in ("tsv", "sif", "graphml", "cyjs"):
        odd.write(tmp_path / f"net.{ending}")
    assert pd.read_csv(tmp_path / "net.tsv", sep="\t")["source"][0] == "'" + ODD[0]
    assert (tmp_path / "net.sif").read_text("utf-8").splitlines()[1] == "β actin\trepresses\tc d"
    document = json.loads((tmp_path / "net.cyjs").read_text("utf-8"))
    assert {node["data"]["id"] for node in document["elements"]["nodes"]} == {*ODD[:2], "c d"}
    for graph in (nx.read_graphml(tmp_path / "net.graphml"), nx.cytoscape_graph(document)):
        assert graph.edges[ODD[0], ODD[1]]["q"] == 0.01
        assert graph.edges[ODD[1], "c d"]["weight"] == -1.5
        assert graph.nodes[ODD[1]]["kind"] == "factor"
    assert set(odd.to_networkx().edges) == pairs(odd)
    with pytest.raises(InputError, match="graphml"):
        odd.write(tmp_path / "net.png")


@pytest.mark.parametrize("kind", ["empty", "modules"])
def test_every_method_takes_no_edges_and_numbered_nodes(kind, tmp_path):
    model = sigssm.simulate(20)[1]
    network = model.network(threshold=1e9) if kind == "empty" else model.module_network()
    assert ("No edge reaches" in repr(network)) == (kind == "empty")
    assert len(network.loops()) == network.motifs(9)["count"].sum()
    assert network.edge_density()["edges"][0] == len(network)
    assert len(network.autoregulation()) == len(network.hubs()) == len(network) / 3
    assert len(network.subnetwork(network.genes[:1], 1).filter("weight != 0")) == len(network)
    for ending in ("sif", "cyjs", "graphml"):
        network.write(tmp_path / f"net.{ending}")
    assert len(nx.read_graphml(tmp_path / "net.graphml").edges) == len(network)


@pytest.mark.parametrize("thresholds", [None, [0.01, 0, 0.003, 9]])
def test_edge_density_agrees_with_the_dense_matrix(thresholds):
    model = sigssm.simulate(200)[1]
    curve, sizes = model.edge_density(thresholds), np.abs(gaussian.psi(model))
    reach = sizes >= curve["threshold"].to_numpy()[:, None, None] * (1 - 1e-12)
    assert_array_equal(curve["edges"], reach.sum(axis=(1, 2)))
    assert_array_equal(curve["genes"], (reach.any(axis=1) | reach.any(axis=2)).sum(axis=1))
    assert_allclose(curve["density"], reach.mean(axis=(1, 2)))
    assert model.network(threshold=0).edge_density(curve["threshold"]).equals(curve)


def test_top_edges_of_50_000_genes_need_little_memory():
    model = sigssm.simulate(50_000, 4, range(2), 1)[1]
    tracemalloc.start()
    network = model.network(1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    targets, sources = model.psi_factors()
    rows = np.unique(network.ends[1])[:50]
    strong = np.abs(targets[rows] @ sources.T) >= np.abs(network.weights).min() * (1 - 1e-12)
    assert strong.sum() == np.isin(network.ends[1], rows).sum()


def test_a_users_own_edges_and_annotations():
    edges = pd.DataFrame({"source": [*"aab"], "target": [*"bcc"], "weight": [3, 2, 1]})
    network = Network(edges)
    assert network.motifs(0)["count"]["coherent 1"] == 1
    assert repr(Network(edges, [*"abcd"])) == "Network(3 edges among 3 of 4 genes)"
    for listed in (["B", "z"], pd.Series(["b"])):
        assert network.annotate(listed).degrees()["listed"].tolist() == ["", "yes", ""]
    for described in ({"c": "kinase"}, pd.Series({"c": "kinase"})):
        assert network.annotate(described).degrees()["annotation"]["c"] == "kinase"
    for unusable in (edges.drop(columns="weight"), edges.assign(weight=[1, None, 2])):
        with pytest.raises(InputError, match="weight"):
            Network(unusable)
