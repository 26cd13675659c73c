"""Layouts, sample sheets and hard inputs, on files small enough to check by eye."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sigssm
from sigssm import InputError

NAN = np.nan
VALUES = [[0.5, 1.5, 2.5, 3.5], [-1, NAN, 3, 4], [5, 6, 7, NAN]]
BODY = "NA,0.5,1.5,2.5,3.5\n007,-1,,3,4\nTP53,5,6,7,NA\n"
WIDE = "gene,wt_0,wt_15,ko_0,ko_15\n" + BODY
PLAIN = "gene,a,b,c,d\n" + BODY
SHEET = "sample,strain,minute\nd,ko,15\nc,ko,0\nb,wt,15\na,wt,0\n"
SAMPLES = [("wt", 0), ("wt", 15), ("ko", 0), ("ko", 15)]


def long(header, line):
    rows = [row.split(",") for row in BODY.split()]
    cells = [(row[0], *each, row[n]) for n, each in enumerate(SAMPLES, 1) for row in rows]
    return "\n".join([header, *(line.format(*cell) for cell in cells), ""])


def before_values(cells, body=BODY):
    return "".join(row.replace(",", f",{cells},", 1) for row in body.splitlines(keepends=True))


def tabs(text):
    return text.replace(",", "\t")


@pytest.fixture
def read(tmp_path):
    def read(content, samples=None, **options):
        (tmp_path / "data.txt").write_bytes(getattr(content, "encode", lambda: content)())
        if isinstance(samples, str):
            (tmp_path / "samples.txt").write_text(samples)
            samples = tmp_path / "samples.txt"
        return sigssm.read(tmp_path / "data.txt", samples, **options)

    return read


def check(data):
    assert list(data.genes) == ["NA", "007", "TP53"]
    assert_array_equal(data.values, VALUES)
    assert list(zip(data.conditions, data.times, strict=True)) == SAMPLES


LAYOUTS = {
    "wide": WIDE,
    "no corner": WIDE.replace("gene", ""),
    "header one short": WIDE.replace("gene,", ""),
    "R's spaces": '"wt_0" "wt_15" "ko_0" "ko_15"\n' + BODY.replace(",,", ",NA,").replace(",", " "),
    "aligned": WIDE.replace(",,", ",NA,").replace(",", "   ").replace("\n", "\n ", 2),
    "decimal commas": WIDE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": '"'
    + WIDE.replace(",", '","').replace(".", ",").replace("\n", '"\n"')[:-1],
    "titles": "Heat shock\nExported:,2020\n\n" + WIDE + "\n,,,,\n# end\n",
    "footer": WIDE + "Total,4.5,7.5,12.5,7.5\nSource: our lab\n",
    "units row": "gene,wt_0,wt_15,ko_0,ko_15\n,-,-,-,-\n" + BODY,
    "commented header": "# made by a script\n#" + WIDE,
    "annotations": "Geneid,Chr,Length,Note,wt_0,wt_15,ko_0,ko_15\n" + before_values('1,900,"a, b"'),
    "DESeq2": ",baseMean,log2FoldChange,lfcSE,stat,padj,wt_0,wt_15,ko_0,ko_15\n"
    + before_values("9.5,1.2,0.3,4.1,0.01"),
    "limma": ",logFC,AveExpr,t,B,wt_0,wt_15,ko_0,ko_15\n" + before_values("1.2,9.5,4.1,2.2"),
    "totals beside the names": "n,gene,wt_0,wt_15,ko_0,ko_15\nx,"
    + BODY.replace("\n", "\nx,", 2)
    + "Total,,4.5,7.5,12.5,7.5\n",
    "trailing remarks": WIDE.replace("\n", ",x\n").replace(",x", ",Remarks", 1),
    "trimmed rows": WIDE.replace(",NA\n", "\n"),
    "merged cells": ",wt,,ko,\ngene,0,15,0,15\n" + BODY,
    "two rows of names": ",wt,wt,ko,ko\n,0,15,0,15\n" + BODY,
    "labelled rows": "id,a,b,c,d\nStrain,wt,wt,ko,ko\nTime (min),0,15,0,15\n" + BODY,
    "groups over a time row": "gene,wt,wt,ko,ko\nTime,0,15,0,15\n" + BODY,
    "numbered groups": "gene,wt_1,wt_2,ko_1,ko_2\nday,0,15,0,15\n" + BODY,
    "time row": "id,wt_t0,wt_t1,ko_t0,ko_t1\nTIME,0,15,0,15\n" + BODY,
    "@time": tabs("@condition,wt,wt,ko,ko\n@TIME,0,15,0,15\n" + BODY),
    "EDF": "# a remark\n$Version 1\n$NA -99\n@PrimaryKeyGroupID,0,15,0,15\n@Other,x\n"
    "@condition,wt,wt,ko,ko\n@SecondaryKeyGroupID,1,1,1,1\n"
    + BODY.replace(",NA\n", ",-99\n#old,1,2,3,4\n"),
    "GCT 1.2": tabs("#1.2\n3,4\nName,Description,wt_0,wt_15,ko_0,ko_15\n" + before_values("na")),
    "GCT 1.3": tabs(
        "#1.3\n3,4,1,3\nid,chr,a,b,c,d\nreads,na,1.5,2.5,1.7,1.9\nstrain,na,wt,wt,ko,ko\n"
        "time,na,0,15,0,15\n" + before_values("2")
    ),
    "PCL": tabs(
        "YORF,NAME,GWEIGHT,wt 0 min,wt 15 min,ko 0 min,ko 15 min\nEWEIGHT,,,1,1,1,1\n"
        + before_values("a kinase,1")
    ),
    "CDT": tabs(
        "GID,UID,NAME,GWEIGHT,wt_0,wt_15,ko_0,ko_15\nAID,,,,ARRY1X,ARRY0X,ARRY2X,ARRY3X\n"
        + "".join(f"GENE{n}X,{row}\n" for n, row in enumerate(before_values("x,1").split()))
    ),
    "series matrix": tabs(
        '!Series_title,"A test"\n\n!Sample_title,"one","two","three","four"\n'
        "!Sample_geo_accession,GSM1,GSM2,GSM3,GSM4\n"
        "!Sample_characteristics_ch1,strain: wt,strain: wt,time: 0 min,strain: ko\n"
        "!Sample_characteristics_ch1,time: 0 min,time: 15 min,strain: ko,time: 15 min\n"
        f"!series_matrix_table_begin\nID_REF,GSM1,GSM2,GSM3,GSM4\n{BODY}!series_matrix_table_end\n"
    ),
    "DataSet SOFT": "^DATASET = GDS1\n"
    + "".join(
        f"^SUBSET = s\n!subset_description = {text}\n!subset_sample_id = {ids}\n"
        f"!subset_type = {kind}\n"
        for text, ids, kind in [
            ("wt", "GSM1,GSM2", "genotype/variation"),
            ("ko", "GSM3,GSM4", "genotype/variation"),
            ("0 min", "GSM1,GSM3", "time"),
            ("15 min", "GSM2,GSM4", "time"),
        ]
    )
    + tabs(f"!dataset_table_begin\nID_REF,GSM1,GSM2,GSM3,GSM4\n{BODY}!dataset_table_end\n"),
    "family SOFT": "^SERIES = GSE1\n!Series_title = A test\n"
    + "".join(
        f"^SAMPLE = GSM{n}\n!Sample_title = {name}, {time} min\n#VALUE = log2\n"
        "!sample_table_begin\nID_REF\tVALUE\n"
        + "".join(f"{row.split(',')[0]}\t{row.split(',')[n]}\n" for row in BODY.split())
        + "!sample_table_end\n"
        for n, (name, time) in enumerate(SAMPLES, 1)
    ),
    "long": long("gene,strain,time,expression", "{},{},{},{}"),
    "long, odd names": long(
        "when (hours),Hours,what,medium,y".partition(",")[2], "{2},{0},{1},{3}"
    ),
    "long, by sample": long("gene_id,sample,value,sd", "{},{}_{},{},0.1"),
    "melted": long("Var1,Var2,value", "{},{}_{}h,{}"),
    "long, one odd spelling": long("gene,strain,time,y", "{},{},{},{}").replace("7,wt,0", "7,WT,0"),
    "stacked, merged": "gene,line,0,15\nNA,wt,0.5,1.5\n,ko,2.5,3.5\n007,wt,-1,\n,ko,3,4\n"
    "TP53,wt,5,6\n,ko,7,\n",
    "stacked": "gene,strain,0,15\nNA,wt,0.5,1.5\n007,wt,-1,\nTP53,wt,5,6\n"
    "NA,ko,2.5,3.5\n007,ko,3,4\nTP53,ko,7,\n",
    "samples in rows": ",NA,007,TP53\nwt_0h,0.5,-1,5\nwt_15h,1.5,,6\n"
    "ko_0h,2.5,3,7\nko_15h,3.5,4,\n",
    "times in a column": "time,strain,NA,007,TP53\n0,wt,0.5,-1,5\n15,wt,1.5,,6\n"
    "0,ko,2.5,3,7\n15,ko,3.5,4,\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(read, layout):
    check(read(LAYOUTS[layout]))


@pytest.mark.parametrize("layout", sorted(set(LAYOUTS) - {"aligned", "R's spaces", "family SOFT"}))
def test_layouts_saved_by_a_spreadsheet(read, layout):
    text = LAYOUTS[layout]
    mark = "\t" if "\t" in text else ";" if ";" in text else ","
    width = max(line.count(mark) for line in text.splitlines())
    padded = [line + mark * (width - line.count(mark)) for line in text.splitlines()]
    check(read("\r\n".join(padded).encode("utf-16")))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (PLAIN, {"samples": SHEET}),
        (
            PLAIN,
            {"samples": SHEET.replace(",", ";").upper().replace("WT", "wt").replace("KO", "ko")},
        ),
        (PLAIN, {"samples": "strain,time\nwt,0\nwt,15\nko,0\nko,15\n"}),
        (PLAIN, {"samples": SHEET.replace("minute", "Factor Value[time]")}),
        (PLAIN, {"samples": pd.DataFrame(SAMPLES, list("abcd"), ["line", "day"])}),
        (PLAIN, {"samples": SHEET.replace("minute", "x1"), "column": {"time": "x1"}}),
        (PLAIN.replace("\n", ",9\n"), {"samples": SHEET, "ignore": "*"}),
        (
            LAYOUTS["long, by sample"].replace("wt_", "x"),
            {"samples": "id,strain,time\nx0,wt,0\nx15,wt,15\nko_0,ko,0\nko_15,ko,15\n"},
        ),
        ("id,NA,007,TP53\na,0.5,-1,5\nb,1.5,,6\nc,2.5,3,7\nd,3.5,4,\n", {"samples": SHEET}),
        (WIDE.replace("_", "-7-x"), {"name_pattern": "{condition}-*-x{time}"}),
        ("gene,x9,wt_0,wt_15,ko_0,ko_15\n" + before_values("1"), {"ignore": "X9"}),
        (
            "probe,mine,wt_0,wt_15,ko_0,ko_15\np"
            + BODY.replace("\n", "\np,", 2).replace("NA", ",NA", 1),
            {"column": {"gene": "mine"}},
        ),
    ],
)
def test_options_settle_a_file(read, text, options):
    check(read(text, **options))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PLAIN, {}, "design is not known.*'a' holds no time.*--samples"),
        ("g1,0.5,0.1,2\ng2,1,2,3\n", {}, "g1, looks like a gene"),
        ("gene,0,5\n", {}, "no rows of values"),
        (WIDE.replace("2.5", "ca. 2"), {}, r"'ca. 2' of NA \(column 4, ko_0\) is not a number"),
        (WIDE.replace("2.5", "-inf"), {}, "Gene NA has an infinite"),
        (WIDE.replace("3,4", "3,4,5"), {}, "no name|more cells"),
        (WIDE[:-6], {}, "TP53 has too few cells"),
        (WIDE.replace("\n", ",1\n").replace("15,1", "15"), {}, "Column 6 holds numbers"),
        ("gene\t0\t5\na\t1,234\t7\n", {}, "thousands.*--decimal"),
        (WIDE.replace("TP", "Ç").encode("cp1252"), {"encoding": "utf-8"}, "not utf-8"),
        (WIDE, {"encoding": "rot13"}, "not rot13"),
        ("gene;0;5\na;1.234;987\n", {}, "thousands.*--decimal"),
        ("0h,2h,4h\n15,2,3\n35,4,5\n", {}, "no column of gene names"),
        ("gene,0,5\na,1,2\ngene,0,5\na,3,4\n", {}, "second table"),
        ("gene,0,5,gene,0,5\na,1,2,b,3,4\nb,5,6,a,7,8\n", {}, "second table"),
        (",,wt,,,ko,\ngene,0,2,4,0,2,4\na,1,2,3,4,5,6\n", {}, "Column 2 is in no group"),
        ("time,a,b,c,\n0,1,2,3,2.5\n5,4,5,6,5.5\n", {}, "Column 5 holds numbers"),
        ("gene,0,5\na,5%,6%\nb,1,2\n", {}, "'5%' of a"),
        ("@time,,5\na,1,2\nb,3,4\n", {}, "time of sample in column 2"),
        ("@time\t0\t1,440\na\t1\t2\n", {}, "1,440 may set off thousands"),
        (PLAIN, {"samples": SHEET.replace("d,", "e,")}, "no row for d.*like e, c, b"),
        (PLAIN, {"samples": SHEET + "a,wt,30\n"}, "differing rows for a"),
        (PLAIN, {"samples": SHEET.replace("ko,0", "ko,early")}, "sample c, 'early'"),
        (PLAIN, {"samples": SHEET.replace("c,ko", "c,")}, "c has no strain"),
        (PLAIN, {"samples": SHEET.replace("minute", "x1")}, "--column time=NAME"),
        (PLAIN, {"samples": SHEET, "column": {"batch": "run"}}, "no batch column named run"),
        (PLAIN, {"samples": "id,day,hour\na,1,0\nb,1,6\nc,2,0\nd,2,6\n"}, "may be day or hour"),
        (PLAIN, {"sample_times": [0, 1]}, "2 times for 4 samples"),
        (PLAIN, {"sheet": "x"}, "no workbook"),
        (long("gene,strain,time,u,v", "{},{},{},{},1.5"), {}, "may be u or v.*--column value"),
    ],
)
def test_refusals_name_the_cause_and_remedy(read, text, options, message):
    with pytest.raises(InputError, match=f"data.txt: .*({message})"):
        read(text, **options)


def test_options_for_text(read):
    text = "gene\t0\t5\nÇ\t1,234\t7\n".encode("cp1252")
    data = read(text, encoding="cp1252", decimal=",")
    assert (data.genes[0], data.values[0, 0]) == ("Ç", 1.234)
    assert read(text, encoding="cp1252", decimal=".").values[0, 0] == 1234
    assert read(text.replace(b"\xc7", b"\xc6"), encoding="cp1250", decimal=",").genes[0] == "Ć"
    data = read(WIDE.replace("ko", "5µM").encode("cp1252"))
    assert data.condition_names == ["wt", "5µM"]
    assert "read as cp1252" in data.notes[-1]


@pytest.mark.parametrize("gene", ["HR", "TP", "AID", "AGE", "MAX"])
def test_genes_named_like_parts_of_a_design(read, gene):
    wide = read(f"gene,0h,2h,4h\n{gene},1.5,2.5,3.1\nb,1,2,3\n")
    turned = read(f"time,{gene},b\n0,1.5,1\n2,2.5,2\n4,3.1,3\n")
    for data in (wide, turned):
        assert (list(data.genes), list(data.times)) == ([gene, "b"], [0, 2, 4])


@pytest.mark.parametrize(
    "header",
    [
        ",wt,,,,ko,,,\n,0h,,2h,,0h,,2h,\ngene,1,2,1,2,1,2,1,2",
        "Strain,wt,,,,ko,,,\nTime,0,,2,,0,,2,\nReplicate,1,2,1,2,1,2,1,2",
        ",wt,,,,ko,,,\ngene,0h,,2h,,0h,,2h,",
        ",wt,,,,ko,,,\n,0,,2,,0,,2,",
        "Gene,wt 0h,wt 0h,wt 2h,wt 2h,ko 0h,ko 0h,ko 2h,ko 2h\n,1,2,1,2,1,2,1,2",
        "ID,wt 0h,,wt 2h,,ko 0h,,ko 2h,",
    ],
)
def test_merged_headings(read, header):
    data = read(header + "\na,1,2,3,4,5,6,7,8\nb,2,3,4,5,6,7,8,9\n")
    assert list(data.genes) == ["a", "b"]
    assert list(data.conditions) == ["wt"] * 4 + ["ko"] * 4
    assert (list(data.times), list(data.replicates)) == ([0, 0, 2, 2] * 2, ["1", "2"] * 4)


def test_oddities_far_below_the_top(read):
    lines = [f"g{row}\t" + "\t".join(["0.1"] * 40) for row in range(6000)]
    lines[5000] = "late\tnull\t#N/A\t\N{MINUS SIGN}2" + "\t3" * 37
    header = "\t".join(["gene", *map(str, range(40))])
    values = read("\n".join([header, *lines])).values
    assert_array_equal(values[5000, :4], [NAN, NAN, -2, 3])
    assert (np.delete(values, 5000, 0) == 0.1).all()
    with pytest.raises(InputError, match="'g5999' has more cells"):
        read("\n".join([header, *lines]) + "\t7\n")


def design_from(sheet, **options):
    names = [f"s{n}" for n in range(len(sheet))]
    return sigssm.read(
        pd.DataFrame([range(len(sheet))], ["g"], names), sheet.set_axis(names), **options
    )


def test_factors_of_a_sheet():
    levels = {"genotype": ["wt", "ko"], "medium": ["rich", "poor"], "hpi": [0, 6], "rep": "AB"}
    sheet = pd.MultiIndex.from_product(map(list, levels.values()), names=levels).to_frame(False)
    sheet = sheet.assign(
        batch=["x", "y"] * 8, sex=list("MFFM") * 4, reads=range(16), organism="mouse"
    ).assign(label=lambda rows: rows["genotype"].str.upper())
    data = design_from(sheet)
    assert data.condition_names == ["wt_rich", "wt_poor", "ko_rich", "ko_poor"]
    assert (list(data.batches), list(data.replicates)) == (["x", "y"] * 8, ["A", "B"] * 8)
    assert data.time_unit == "h"
    assert "Not taken as conditions: sex" in data.notes[-1]
    assert design_from(sheet.drop(columns="rep")).condition_names == data.condition_names
    chosen = design_from(sheet, column={"condition": ["medium", "label"], "batch": "sex"})
    assert (chosen.conditions[0], chosen.batches[0]) == ("rich_WT", "M")


def test_a_column_that_may_be_replicates_or_conditions():
    sheet = pd.DataFrame(SAMPLES * 2, columns=["strain", "time"]).assign(x1=list("aaaabbbb"))
    with pytest.raises(InputError, match="x1 may label replicates or conditions"):
        design_from(sheet)
    assert design_from(sheet, column={"replicate": "x1"}).condition_names == ["wt", "ko"]


def test_labels_that_differ_in_case():
    def conditions(labels):
        return design_from(pd.DataFrame({"strain": labels, "time": [0, 6] * 2})).condition_names

    assert conditions(["WT", "wt", "wt", "wt"]) == ["wt"]
    assert conditions(["AA", "AA", "aa", "aa"]) == ["AA", "aa"]


def test_a_treatment_that_starts_after_the_first_time():
    sheet = pd.DataFrame({"strain": ["wt"] * 3 + ["ko"] * 3, "time": [0, 5, 9] * 2})
    data = design_from(sheet.assign(treatment=["none", "heat", "heat"] * 2))
    assert data.condition_names == ["wt", "ko"]
    assert "Not taken as conditions: treatment" in data.notes[-1]


@pytest.mark.parametrize(
    "text",
    [
        'Time,"T° 600",a,b\n0:00:00,30.1,1,4\n0:30:00,30.0,2,5\n25:00:00,30.2,3,6\n',
        "Time,Temperature(°C),a,b\n0:00,30.0,1,4\n0:30,30.0,2,5\n25:00,30.1,3,6\n~End\n",
        "Cycle Nr.,1,2,3\nTime [s],0,30,1500\nTemp. [°C],30.1,30,30.2\na,1,2,3\nb,4,5,6\n",
        "Time,a,b\n0 days 00:00:00,1,4\n0 days 00:30:00,2,5\n1 days 01:00:00,3,6\nMean,2,5\n",
    ],
)
def test_plate_readers(read, text):
    data = read(text)
    assert (list(data.genes), data.condition_names) == (["a", "b"], ["all"])
    assert (list(data.times), data.values.tolist()) == ([0, 30, 1500], [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    "header",
    [
        "Time,a,a,b,b",
        "Time,a,,b,",
        "Time,a_rep1,a_rep2,b_rep1,b_rep2",
        ",a,,b,\nTime,1,2,1,2",
        "Time,a,,b,\n,Rep 1,Rep 2,Rep 1,Rep 2",
        "Time,a,a,b,b\nmin,AU,AU,AU,AU",
    ],
)
def test_replicates_side_by_side_under_each_gene(read, header):
    data = read(f"{header}\n0,1,3,5,7\n5,2,4,6,8\n")
    assert (list(data.genes), data.values.tolist()) == (["a", "b"], [[1, 2, 3, 4], [5, 6, 7, 8]])
    assert (list(data.times), list(data.replicates)) == ([0, 5, 0, 5], ["1", "1", "2", "2"])


def test_a_group_that_spells_out_the_time():
    sheet = pd.DataFrame({"group": ["wt_0", "wt_6", "ko_0", "ko_6"], "time": [0, 6, 0, 6]})
    assert list(design_from(sheet).conditions) == ["wt", "wt", "ko", "ko"]


def test_long_tables_with_replicates(read):
    rows = "a,0,1\na,0,2\na,5,3\na,5,4\nb,0,5\nb,5,7\nb,5,8\n"
    data = read("gene,time,value\n" + rows)
    assert_array_equal(data.values, [[1, 2, 3, 4], [5, NAN, 7, 8]])
    beside = read("gene,time,rep1,rep2\na,0,1,2\na,5,3,4\nb,0,5,\nb,5,7,8\n")
    assert_array_equal(beside.values, data.values)
    twice = read("gene,time,value\na,0,1\na,5,2\nb,0,3\nb,5,4\nc,0,5\nc,5,6\na,0,7\na,5,8\n")
    assert (list(twice.genes), list(twice.times)) == (["a", "b", "c", "a#2"], [0, 5])
    assert list(beside.times) == list(data.times) == [0, 0, 5, 5]


def test_repeated_and_damaged_gene_names(read):
    names = ["TP53", "1-Mar", "TP53", "1-Mar", "2-Sep", "44256", "", "TP53#2", "A", "B"]
    text = "gene,0,5\n" + "".join(f"{name},{n},1\n" for n, name in enumerate(names))
    data = read(text)
    assert " ".join(data.genes) == "TP53 1-Mar TP53#3 1-Mar#2 2-Sep 44256 row7 TP53#2 A B"
    assert "dates: 1-Mar, 2-Sep, 44256" in " ".join(data.notes)
    assert "several rows: TP53, 1-Mar" in " ".join(data.notes)
    assert read(text, average_duplicates=True).values[:2, 0].tolist() == [1, 2]


def test_groups_of_unequal_size(read):
    data = read(",wt,,ko,,dead\ngene,0,2,0,2,0\na,1,2,3,4,5\nb,2,3,4,5,6\n")
    assert list(data.conditions) == ["wt", "wt", "ko", "ko", "dead"]


def test_numbers_as_gene_names(read):
    for header in ("@time,0,0,5,5\n@replicate,1,2,1,2", "Time,0,0,5,5\n,1,2,1,2"):
        assert list(read(header + "\n0,1.5,2,3,4\n7,3.5,4,5,6\n").genes) == ["0", "7"]
    assert list(read(",g0,g1,g2\n0,1,2,3\n5,3,4,5\n").times) == [0, 5]
    assert list(read("0,5\n7157,1,2\n1956,3,4\n").genes) == ["7157", "1956"]
    assert list(read("time,0,5\n7157,1,2\n1956,3,4\n").genes) == ["7157", "1956"]
    assert list(read("time,7157,1956\n0,1,2\n5,3,4\n").genes) == ["7157", "1956"]
    assert list(read(",7157,1956\na_0_r1,1,2\na_5_r1,3,4\n").genes) == ["7157", "1956"]


def test_workbooks(tmp_path):
    frame = pd.DataFrame(VALUES, ["NA", "007", "TP53"], [0, 15, 0, 15])
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"a": ["Notes"], "b": ["here"]}).to_excel(book, sheet_name="About")
        frame.iloc[:, :2].to_excel(book, sheet_name="wt", startrow=2, startcol=1)
        frame.iloc[::-1, 2:].to_excel(book, sheet_name="ko")
    with pytest.raises(InputError, match=r"Several sheets .*: wt, ko\. Choose with --sheet"):
        sigssm.read(path)
    check(sigssm.read(path, sheet=["wt", "ko"]))
    with pd.ExcelWriter(path) as book:
        frame.set_axis(list("abcd"), axis=1).to_excel(book, sheet_name="Values")
        sheet = pd.DataFrame(SAMPLES, list("abcd"), ["strain", "time"])
        sheet.to_excel(book, sheet_name="Samples")
    check(sigssm.read(path, samples=path))
    with pd.ExcelWriter(path) as book:
        frame.iloc[:, :2].to_excel(book, sheet_name="wt rep1")
        frame.iloc[:, 2:].to_excel(book, sheet_name="wt rep2")
    data = sigssm.read(path, sheet=["wt rep1", "wt rep2"])
    assert (data.condition_names, list(data.replicates)) == (["wt"], ["1", "1", "2", "2"])


def test_the_command_shows_the_design(command, tmp_path):
    data, _ = sigssm.simulate(20, 2, [0, 5, 10, 120], 2)
    names = [f"s{n}" for n in range(8)]
    pd.DataFrame(data.values, data.genes, names).to_csv("data.csv")
    data.samples.set_axis(names).rename(columns={"time": "x"}).iloc[1:].to_csv("samples.csv")
    assert "--samples" in command("fit", "data.csv", "-o", "out", status=2)
    options = "--samples", "samples.csv", "--column", "time=x", "--ignore", "s0"
    output = command("fit", "data.csv", "-o", "out", "-k", 1, "--restarts", 1, *options)
    assert "Samples at each time\n     0  5 10 120\nall  1  2  2   2\n" in output
