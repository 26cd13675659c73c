"""Random designs come back from each layout, and damaged files raise nothing but InputError."""

import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import sigssm
from sigssm import InputError, TimeCourse
from tests.data.test_read import LAYOUTS, PLAIN, SHEET

ANY_LABEL = st.text("aZ7 \t\n\"',;|=+-@#!$.é中", min_size=1, max_size=5).map(
    lambda text: unicodedata.normalize("NFC", text)
) | st.sampled_from(["NA", "007", "time", "gene", "1.0", "nan", "@time"])
CONDITION = st.sampled_from(["wt", "cdc28", "heat_shock", "T47D"])
REPLICATE = st.sampled_from("123")
GENE = st.sampled_from(["NA", "007", "TP53", "a b", "x,y", "HLA-A", "1e5", "T", "Roë", "ND", "D3"])


@st.composite
def courses(draw, genes=GENE, conditions=CONDITION, replicates=REPLICATE):
    times = st.sampled_from([-10, 0, 0.5, 1, 2, 15, 120, 1440])
    design = [
        (time, replicate, condition)
        for condition in draw(st.lists(conditions, min_size=1, max_size=3, unique=True))
        for time in draw(st.lists(times, min_size=2, max_size=4, unique=True))
        for replicate in draw(st.lists(replicates, min_size=1, max_size=2, unique=True))
    ]
    names = draw(st.lists(genes, min_size=2, max_size=4, unique=True))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    shape = len(names), len(design)
    values = random.normal(size=shape) * 10.0 ** random.integers(-20, 20, shape)
    values[:, 1:][random.random(shape)[:, 1:] < 0.15] = np.nan
    return TimeCourse(values, *zip(*draw(st.permutations(design)), strict=True), names)


def assert_same(read, data):
    assert list(read.genes) == list(data.genes)
    assert read.samples.to_dict("list") == data.samples.to_dict("list")
    assert_array_equal(read.values, data.values)


@given(
    courses(ANY_LABEL, ANY_LABEL, ANY_LABEL),
    st.sampled_from([None, "min", "cycles"]),
    st.booleans(),
)
def test_what_we_write_comes_back_exactly(tmp_path, data, unit, batched):
    data = data.replace(time_unit=unit, batches=data.replicates[::-1] if batched else None)
    data.write(tmp_path / "data.tsv")
    for source in (tmp_path / "data.tsv", data.to_pandas()):
        again = sigssm.read(source)
        assert_same(again, data)
        assert again.time_unit == unit


def test_anndata_comes_back(tmp_path):
    pytest.importorskip("anndata")
    data, _ = sigssm.simulate(5, times=[0, 0.5, 2], missing=0.2)
    data = data.replace(time_unit="h", batches=data.replicates)
    data.to_anndata().write_h5ad(tmp_path / "data.h5ad")
    for source in (data.to_anndata(), tmp_path / "data.h5ad"):
        assert_same(sigssm.read(source), data)
        assert sigssm.read(source).time_unit == "h"


def saved_as(layout, data):
    """A table, whether to write its index, and a sample sheet."""
    names = [f"{c}_{t:g}h_rep{r}" for c, r, t in data.samples.itertuples(index=False)]
    wide = pd.DataFrame(data.values, data.genes, names)
    serial = [f"S{n}" for n in range(len(names))]
    long = data.samples.merge(data.genes.to_frame(index=False), how="cross")
    return {
        "names": (wide, True, None),
        "sheet": (wide.set_axis(serial, axis=1), True, data.samples.set_axis(serial)[::-1]),
        "rows": (data.to_pandas(), True, None),
        "long": (long.assign(value=data.values.T.ravel()), False, None),
        "turned": (wide.T.rename_axis(columns=None), True, None),
        "turned, with columns": (data.samples.join(wide.T.reset_index(drop=True)), False, None),
    }[layout]


@pytest.mark.parametrize(
    "layout", ["names", "sheet", "rows", "long", "turned", "turned, with columns"]
)
@settings(max_examples=10)
@given(
    courses(),
    st.sampled_from([",.", "\t.", ";,", "\t,", "|."]),
    st.sampled_from(["", "NA", "null"]),
)
def test_designs_come_back_from_each_layout(tmp_path, layout, data, marks, missing):
    table, index, samples = saved_as(layout, data)
    assert_same(sigssm.read(table, samples), data)
    table.to_csv(tmp_path / "data", index=index, sep=marks[0], decimal=marks[1], na_rep=missing)
    assert_same(sigssm.read(tmp_path / "data", samples), data)


@st.composite
def damaged(draw, texts):
    text = draw(st.sampled_from(texts))
    pieces = st.sampled_from(
        [*',\t;"\n\r\0#@!^ .-0é', "", "inf", "1e999", "time", "1.2.3", "9" * 30]
    )
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 1, 2, 9, 40, 999]))
        text = text[:start] + draw(pieces) + text[end:]
    return text


@settings(max_examples=300)
@given(damaged(list(LAYOUTS.values())))
def test_damaged_tables_raise_only_input_errors(tmp_path, text):
    (tmp_path / "data").write_bytes(text.encode())
    with suppress(InputError):
        assert not np.isinf(sigssm.read(tmp_path / "data").values).any()


@given(damaged([SHEET]))
def test_damaged_sheets_raise_only_input_errors(tmp_path, text):
    (tmp_path / "data").write_text(PLAIN)
    (tmp_path / "samples").write_bytes(text.encode())
    with suppress(InputError):
        assert sigssm.read(tmp_path / "data", tmp_path / "samples").values.shape == (3, 4)
