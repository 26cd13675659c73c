from dataclasses import replace
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sigssm

QUICK = ("-o", "x", "--no-report", "--randomizations", 19)


def table(name):
    return pd.read_csv(f"x.network.{name}.tsv", sep="\t")


@pytest.fixture
def model(command):
    data = sigssm.simulate(60, 2, range(6))[0]
    data.write("data.tsv")
    model = sigssm.fit(data, 2, restarts=1)
    model.save("m.model.npz")
    rows = [f"{gene},<S{n}>,{'even' if n % 2 else 'odd'}" for n, gene in enumerate(model.genes)]
    Path("genes.csv").write_text("\n".join(["gene,symbol,kind", *rows]))
    return model


def test_a_models_edges_are_exported(command, model):
    said = command("network", "m.model.npz", "--top", 50, *QUICK)
    assert "untested network has 50 edges" in said
    assert_frame_equal(table("edges"), model.network(50).edges, check_dtype=False)
    assert len(nx.read_graphml("x.network.graphml").edges) == 50
    assert table("motifs")["count"].sum() == len(table("loops")) > 0


def test_filters_and_sub_networks(command, model):
    Path("list.txt").write_text("gene1\ngene2\nTP53\n")
    hub = model.network().hubs().index[0]
    narrowing = ["--threshold", 0.02, "--filter", "weight>0", "--around", "list.txt"]
    said = command("network", "m.model.npz", *narrowing, "--around", hub, *QUICK)
    expected = model.network(threshold=0.02).filter("weight>0")
    expected = expected.subnetwork(["gene1", "gene2", hub], 1)
    assert len(table("edges")) == len(expected) > 0
    assert "not analysed: TP53" in said


def test_the_report_has_gene_sets_and_clusters_from_the_saved_data(command, model):
    command("fit", "data.tsv", "-o", "m", "-k", 2, "--restarts", 1, "--no-report")
    sets = ["--gene-sets", "genes.csv", "--set-column", "kind", "--around", "odd", "--distance", 0]
    notes = ["--annotations", "genes.csv", "--label-by", "symbol"]
    said = command("network", "m.model.npz", "-o", "x", "--clusters", *sets, *notes)
    assert "Gaussian mixtures" in said
    assert set(table("nodes")["kind"]) == {"odd"}
    assert table("up_and_down")["measured"].tolist() == [30] * 10
    assert table("breakdown").query("list == 'network'")["set"].tolist() == ["odd"]
    page = Path("x.network.report.html").read_text("utf-8")
    assert all(f">{heading}</h2>" in page for heading in ("Gene sets", "Clusters", "Methods"))
    assert "<S1" not in page


def test_an_empty_network_is_explained(command, model):
    said = command("network", "m.model.npz", "-o", "x", "--threshold", 9)
    assert "No edge reaches the threshold, 9" in said
    assert "No edge reaches" in Path("x.network.report.html").read_text("utf-8")


def test_a_comma_can_be_part_of_a_genes_name(command, model):
    replace(model, genes=model.genes.str.replace("gene", "ARG5,")).save("m.model.npz")
    command(
        "network", "m.model.npz", "--around", "ARG5,6", "--threshold", 0, "--distance", 0, *QUICK
    )
    assert table("edges")["source"].tolist() == ["ARG5,6"]


def test_the_direct_network(command):
    sigssm.simulate(8, 2, range(8))[0].write("data.tsv")
    said = command("network", "data.tsv", "--direct", "--min-probability", 0, "--top", 5, *QUICK)
    assert "direct network has 5 edges" in said
    assert table("edges")["probability"].is_monotonic_decreasing


def test_tested_edges_from_a_file_or_from_the_saved_data(command):
    data = sigssm.simulate(40, 2, range(10), 4, seed=1)[0]
    data.write("data.tsv")
    command("fit", "data.tsv", "-o", "m", "-k", 2, "--restarts", 1, "--no-report")
    test = ["--resamples", 50, "--fdr", 0.01, "--seed", 3]
    found = sigssm.edge_test(
        sigssm.load("m.model.npz"), sigssm.read("data.tsv"), resamples=50, fdr=0.01, seed=3
    )
    said = command("network", "m.model.npz", "data.tsv", "--top", 30, *test, *QUICK)
    assert said.count(f"the strongest 30 of {len(found):,} edges") == 1
    assert_frame_equal(table("edges"), found.edges.head(30), check_dtype=False)
    assert len(table("module_links")) == 4

    command(
        "network", "m.model.npz", "--test", "--threshold", 0.02, "--no-self-edges", *test, *QUICK
    )
    expected = found.edges.query("abs(weight) >= 0.02 and source != target")
    assert 0 < len(expected) < len(found)
    assert_frame_equal(table("edges"), expected.reset_index(drop=True), check_dtype=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["m.model.npz"],
        ["m.model.npz", "data.tsv", "--resamples", 50],
        ["m.model.npz", "data.tsv", "--resamples", 50, "--test", "permutation", "--fdr", 1],
        ["data.tsv", "--direct", "--genes", 6, "--min-probability", 0],
    ],
)
def test_threads_and_array_tasks_write_the_same_bytes(command, model, arguments):
    def files(folder):
        return {
            p.name: p.read_bytes() for p in Path(folder).glob("*.network.*") if p.suffix != ".log"
        }

    run = partial(command, "network", *arguments, "--top", 60, *QUICK[2:])
    run("-o", "one/x", "--threads", 1)
    run("-o", "two/x", "--threads", 2)
    for task in ("2/2", "1/2"):
        assert "sigssm merge" in run("-o", "tasks/x", "--task", task)
    command("merge", "tasks/x")
    assert files("one") == files("two") == files("tasks") != {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.tsv"], "is not a model"),
        (["m.model.npz", "--direct"], "no model"),
        (["m.model.npz", "other.tsv"], "lacks 30 of the 60 genes"),
        (["m.model.npz", "--clusters"], "needs the model's data"),
        (["m.model.npz", "--test"], "there is no m.results.npz"),
        (["m.model.npz", "--fdr", 0.1], "--fdr needs --test"),
        (["m.model.npz", "--counts"], "--counts needs a DATA file"),
        (["m.model.npz", "data.tsv", "--filter", "probability>0.9"], "no probability"),
        (["m.model.npz", "--around", "TP53"], "names like TP53"),
        (["m.model.npz", "--filter", "q<0.1"], "no q"),
        (["m.model.npz", "--annotations", "genes.csv", "--color-by", "x"], "'symbol' or 'kind'"),
        (["m.model.npz", "--annotations", "x.network.nodes.tsv"], "would be overwritten"),
    ],
)
def test_refusals_write_nothing(command, model, arguments, message):
    sigssm.simulate(30, 2, range(6))[0].write("other.tsv")
    Path("x.network.nodes.tsv").write_text("gene1\n")
    assert message in command("network", *arguments, *QUICK, status=2)
    assert [path.name for path in Path().glob("x.*")] == ["x.network.nodes.tsv"]
