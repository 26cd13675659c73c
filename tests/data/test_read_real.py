"""Files as other people saved them. The expected values were read off the files."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sigssm

FISSION = (300, 36), [0, 15, 30, 60, 120, 180], ["wt", "mut"], ("SPAC212.09c", 1, 41.63378343913573)
READ = [
    ("fission_counts_raw.csv", {}, None, *FISSION),
    ("fission_counts_raw.csv", {"samples": "fission_sample_info.csv"}, "min", *FISSION),
    (
        "GSE152814_series_matrix.txt",
        {},
        "h",
        (500, 17),
        [24, 48, 168],
        ["Brain_control", "Brain_DA_treated"],
        ("AFFX-BioB-5_at", 1, 9.02977809),
    ),
    ("GDS5652.soft", {}, "min", (4100, 6), range(0, 60, 10), None, ("zwf", 5, -0.135046)),
    ("g27_1.txt", {}, "h", (1000, 5), [0, 0.5, 3, 6, 12], None, ("USP2", 1, -0.709)),
    ("mfuzz_yeast.table.txt", {}, None, (500, 17), range(0, 170, 10), None, ("YDR132C", 16, -0.54)),
    ("cyano.txt", {}, "min", (90, 5), [0, 15, 60, 360, 900], None, ("slr1513", 1, 0.788547158236)),
    (
        "GRNmap_21_genes.xlsx",
        {"sheet": "wt_log2_expression"},
        None,
        (21, 13),
        [15, 30, 60],
        None,
        ("AFT2", 1, 1.60349346939207),
    ),
    (
        "diauxic_raw_ratios.txt",
        {"sample_times": range(9, 22, 2)},
        None,
        (500, 7),
        range(9, 22, 2),
        None,
        ("YAR062W", 4, 0.628930817610063),
    ),
    (
        "spellman.cdt",
        {"ignore": ["*alpha*", "*induction*", "*cdc*"], "name_pattern": "*Time{time}"},
        "h",
        (97, 14),
        np.arange(0, 7, 0.5),
        None,
        ("YKR091W", 0, -0.23),
    ),
]


@pytest.mark.parametrize(("name", "options", "unit", "shape", "times", "conditions", "cell"), READ)
def test_raw_files(shared, monkeypatch, name, options, unit, shape, times, conditions, cell):
    monkeypatch.chdir(shared / "data" / "raw")
    data = sigssm.read(name, **options)
    assert (data.values.shape, data.time_unit) == (shape, unit)
    assert list(data.design) == list(times)
    assert data.condition_names == conditions if conditions else len(data.condition_names) == 1
    gene, sample, value = cell
    assert data.subset(gene).values[0, sample] == value


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("GRNmap_21_genes.xlsx", "Several sheets hold time courses: wt_log2_expression, dcin5"),
        ("GSE99709_series_matrix.txt.gz", "holds no values"),
        ("all_aml_train.gct", "not plainly times"),
        ("centers.gct", "not plainly times"),
        ("diauxic_raw_ratios.txt", "'R1.Ratio' holds no time"),
        ("spellman.cdt", "sample029' holds no time"),
        ("fission_sample_info.csv", "sample sheet"),
    ],
)
def test_raw_files_that_are_refused(shared, name, cause):
    with pytest.raises(sigssm.InputError, match=cause):
        sigssm.read(shared / "data" / "raw" / name)


@pytest.mark.parametrize("name", ["potato/abiotic_stress.tsv", "eisen/eisen_2467x79.tsv.gz"])
def test_values_equal_those_of_pandas(shared, name):
    path = shared / "data" / name
    plain = pd.read_csv(path, sep="\t", header=None, skiprows=3, index_col=0)
    data = sigssm.read(path)
    assert_array_equal(data.values, plain)
    assert list(data.genes) == list(plain.index)
