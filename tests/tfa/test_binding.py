import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sigssm import InputError, tfa

DATA, SIGNED, _ = tfa.simulate(30, 3, range(6))
PLAIN = SIGNED[["source", "target"]]
WEIGHTS = SIGNED.pivot(index="target", columns="source", values="weight").fillna(0)
P_VALUES = WEIGHTS.abs().map({0: 0.4, 1: 1e-5}.get)
WORDS = SIGNED["weight"].map({1: "Activation", -1: "Repression"})


def links(binding, data=DATA, **options):
    table = tfa.regression(data, binding, **options).links[["source", "target", "weight"]]
    return table.sort_values(["source", "target"], ignore_index=True)


@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        (SIGNED.to_csv(index=False), SIGNED),
        (SIGNED.to_csv(), SIGNED),
        (SIGNED.to_csv(index=False, header=False, sep="\t"), SIGNED),
        (SIGNED.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"), SIGNED),
        (SIGNED.iloc[:, ::-1].to_csv(index=False, header=["mor", "Target Gene", "TF"]), SIGNED),
        (SIGNED.assign(weight=WORDS).to_csv(index=False, header=False, sep="\t"), SIGNED),
        (PLAIN.assign(w=WORDS, pmid=123).to_csv(index=False, header=False, sep="\t"), SIGNED),
        ("\ufeff# ChIP\n" + PLAIN.to_csv(index=False, header=["a", "b"]) + ",\n", PLAIN),
        (PLAIN.to_csv(index=False, header=False, sep=" "), PLAIN),
        (P_VALUES.stack().rename("p.value").to_csv(), PLAIN),
        (P_VALUES.to_csv(), PLAIN),
        (P_VALUES.T.to_csv(), PLAIN),
        (P_VALUES.to_csv(sep="\t", index_label=False), PLAIN),
        (WEIGHTS.abs().to_csv(), PLAIN),
        (WEIGHTS.replace(0, np.nan).to_csv(), SIGNED),
    ],
    ids=range(15),
)
def test_files_as_people_save_them(tmp_path, text, same_as):
    (tmp_path / "binding.txt").write_text(text, "utf-8", newline="")
    assert_frame_equal(links(tmp_path / "binding.txt"), links(same_as))


def test_frames_workbooks_and_networks(tmp_path):
    P_VALUES.to_excel(tmp_path / "p.xlsx")
    for binding in P_VALUES, WEIGHTS != 0, tmp_path / "p.xlsx":
        assert_frame_equal(links(binding), links(PLAIN))
    network = tfa.concentration(DATA, SIGNED).network(0.5)
    assert len(links(network)) == len(network)


def test_lists_and_dicts():
    by_factor = {name: dict(part.values[:, 1:]) for name, part in SIGNED.groupby("source")}
    for binding in SIGNED.values.tolist(), SIGNED.to_dict("list"), by_factor:
        assert_frame_equal(links(binding), links(SIGNED))
    for binding in list(PLAIN.itertuples(index=False)), {f: set(t) for f, t in by_factor.items()}:
        assert_frame_equal(links(binding), links(PLAIN))


def test_factors_with_the_same_targets_are_named():
    twin = SIGNED.query("source == 'TF2'").assign(source="twin").eval("weight = -2 * weight")
    assert tfa.concentration(DATA, pd.concat([SIGNED, twin])).notes[-1].endswith(": TF2, twin.")


def test_labelled_variances_are_matched_by_sample():
    variances = DATA.replace(values=DATA.values**2)
    assert_frame_equal(
        tfa.regression(DATA, SIGNED, variances=variances.to_pandas().iloc[:, ::-1]).activity,
        tfa.regression(DATA, SIGNED, variances=variances.values).activity,
    )


def test_the_cut():
    p = P_VALUES.copy()
    p["TF2"] = p["TF2"].clip(lower=0.005)
    assert set(links(p)["source"]) == {"TF1", "TF3"}
    assert_frame_equal(links(p, cut=0.01), links(PLAIN))


def test_names_match_across_case_unless_that_is_ambiguous():
    upper = SIGNED.assign(target=SIGNED["target"].str.upper())
    assert_frame_equal(links(upper), links(SIGNED))
    result = tfa.regression(DATA.replace(genes=["Gene2", "GEne2", *DATA.genes[2:]]), upper)
    assert not {"Gene2", "GEne2"} & set(result.genes)
    assert "Targets not in the data: GENE1, GENE2." in result.notes


@pytest.mark.parametrize("kind", [int, float, str])
def test_names_match_as_text_or_number(kind):
    numbered = SIGNED.assign(target=SIGNED["target"].str.removeprefix("gene").astype(kind))
    found = links(numbered, DATA.replace(genes=range(1, 31)))
    assert_frame_equal(found.assign(target="gene" + found["target"]), links(SIGNED))


@pytest.mark.parametrize(
    ("binding", "options", "message"),
    [
        (SIGNED.assign(target="ENSG" + SIGNED["target"]), {}, "like ENSGgene1.*genes like gene1"),
        (pd.concat([SIGNED, SIGNED[:1].eval("weight = -weight")]), {}, "TF. -> gene1"),
        (SIGNED.assign(weight=np.nan), {}, "Link 1 .* finite weight"),
        ({"source": ["TF1"], "target": ["gene1", "gene2"]}, {}, "Link 2 .* lacks a source"),
        (SIGNED[:0], {}, "some rows"),
        (SIGNED[["source"]], {}, "a source and a target"),
        (SIGNED, {"cut": 0.01}, "needs p-values"),
        (P_VALUES, {"cut": 1e-9}, "No link is left"),
        (WEIGHTS.to_numpy(), {}, "a file or a DataFrame"),
    ],
)
def test_refusals(binding, options, message):
    with pytest.raises(InputError, match=message):
        tfa.regression(DATA, binding, **options)
