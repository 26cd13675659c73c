import bz2
import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sigssm import InputError
from sigssm.data import containers
from sigssm.data.tables import as_numbers, read_names, read_table
from sigssm.files import write_table

TEXT = "source,target,weight\nNA,007,1.5\nGAL4,Roë,\nSWI4,CLN2,-2\n"
CELLS = [["NA", "007", "1.5"], ["GAL4", "Roë", ""], ["SWI4", "CLN2", "-2"]]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.replace(",", separator) for separator in (",", "\t", ";", "|", ", ", " ")),
        *(TEXT.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n")),
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        *(
            above + TEXT
            for above in ("Links\n\n", "Links,,\n", "# a, b\n", "sep=,\n", "By:,me\n", "By,me\n")
        ),
        f"```csv\n{TEXT}```\n",
        TEXT.replace("GAL4", '# a remark\n"GAL4"').replace("ë", "e\u0308"),
        gzip.compress(TEXT.encode(), mtime=0),
        bz2.compress(TEXT.encode()),
    ],
)
def test_ways_of_saving_give_one_table(saved, content):
    table = read_table(saved(content))
    assert list(table) == ["source", "target", "weight"]
    assert table.to_numpy().tolist() == CELLS


def test_workbook_with_notes_and_a_margin(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["A note", "Another"]).to_excel(book, sheet_name="Notes", index=False)
        table = pd.DataFrame(CELLS, columns=["source", "target", "weight"])
        table.to_excel(book, sheet_name="Links", index=False, startrow=2, startcol=1)
    assert read_table(tmp_path / "book.xlsx").equals(table)


def test_header_one_short_and_ragged_rows(saved):
    assert list(read_table(saved("a\tb\ng1\t1\t2\ng2\t3\t\n"))) == ["Unnamed: 0", "a", "b"]
    sets = read_table(saved("one set\ta\nanother\ta\tb\tc\n"), header=False)
    assert sets.to_numpy().tolist() == [["one set", "a", "", ""], ["another", "a", "b", "c"]]
    assert read_table(saved("TP53\nNA\n"), header=False)[0].tolist() == ["TP53", "NA"]


def test_a_stray_quote_swallows_no_rows(saved):
    table = read_table(saved('id\tnote\tx\na\t"5 prime\t1\nb\tend"\t2\nc\t"two\nlines"\t3\n'))
    assert table["note"].tolist() == ['"5 prime', 'end"', "two\nlines"]


def test_written_labels_come_back(tmp_path):
    table = pd.DataFrame({"=a": ["=1+1", "'=b", "-", "-x", " c ", "'d", "# e"], "b": "@x"})
    write_table(table, tmp_path / "table.tsv")
    assert read_table(tmp_path / "table.tsv").equals(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text table"),
        (b"PK\x03\x04 and no more", "damaged or encrypted workbook"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "damaged"),
        (gzip.compress(b"a" * 2000, mtime=0), "limit"),
        ("a" * 2000, "limit"),
        (TEXT + "a,b,1,2\n", "starts with 'a' has more cells"),
    ],
    ids=range(7),
)
def test_refusals_name_the_file_and_cause(saved, monkeypatch, content, message):
    monkeypatch.setattr(containers, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match=f"table: .*{message}"):
        read_table(saved(content))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234,5", "NULL", "\N{MINUS SIGN}2"], [1.5, 1234.5, np.nan, -2]),
        (["1,234", "0.5", "#DIV/0!", " 1e3 "], [1234, 0.5, np.nan, 1000]),
        ([0.1, "2", None, 3], [0.1, 2, np.nan, 3]),
    ],
)
def test_numbers(cells, expected):
    assert_array_equal(as_numbers(pd.Series(cells)), expected)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("ca. 5", "'ca. 5' in row 2 of column x"), ("1_0", "not a number"), ("1,234", "thousands")],
)
def test_other_text_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        as_numbers(pd.DataFrame({"w": ["1", "2"], "x": ["3", cell]}))


@pytest.mark.parametrize(
    "content",
    [
        "HSP12\nNA\n7157\n",
        "Gene ID,note\nHSP12,a\nNA,b\n7157,c\n",
        "HSP12, NA, 7157\n",
        '"x"\n"1" "HSP12"\n"2" "NA"\n"3" "7157"\n',
        ",gene\n40,HSP12\n7,NA\n12,7157\n",
    ],
)
def test_lists_of_genes(saved, content):
    assert read_names(saved(content)) == ["HSP12", "NA", "7157"]
