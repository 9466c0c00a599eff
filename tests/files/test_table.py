import gzip
import os
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import sco
from sco.files import cells, table

CLEAN = "a,b,y\n1.5,1200,3\n-2,,4.25\n0.125,7,5\n"
CLEAN_X = [[1.5, 1200], [-2, np.nan], [0.125, 7]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs, decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": "  " + CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "space after": CLEAN.replace(",", ", "),
    "spaces around": CLEAN.replace(",,", ",?,").replace(",", " , "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": 'a,b,y\n"1,5",1200,3\n-2,,"4,25"\n"0,125",7,5\n',
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200,0"),
    "minus sign": CLEAN.replace("-", "−"),
    "currency": 'a,b,y\n$1.50,"1,200 €",3\n-$2,,4.25\n$0.125,7 €,5\n',
    "per cent": "a,b,y\n150%,1200,3\n-200%,,4.25\n12.5 %,7,5\n",
    "accountants' brackets": CLEAN.replace("-2", "(2)"),
    "trailing minus": SEMICOLONS.replace("-2", "2,0-"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "NA": CLEAN.replace(",,", ",NA,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "title": "Results, 2024\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "export details": "Exported,today,\nRows,3,\n\n" + CLEAN,
    "group names": "inputs,,output\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "a,b,y\n" + CLEAN[6:].replace("\n", ",\n"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(saved, form):
    sample = sco.read(saved(SAVED_AS[form]), target="y")
    assert sample.schema.columns == ("a", "b")
    assert_array_equal(sample.X, CLEAN_X)
    assert_array_equal(sample.y, [3, 4.25, 5])


@pytest.mark.parametrize(
    "text",
    [CLEAN[6:], SEMICOLONS[6:], "A title\n" + CLEAN[6:], CLEAN[6:].replace("\n", ",\n")],
)
def test_no_header(saved, text):
    assert_array_equal(sco.read(saved(text), target=-1).X, CLEAN_X)


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2,3\n4,5,6\n", "012", 2),
        ("0,1,2\n3,4,5\n", "012", 2),
        ("0,1\n.5,.2\n.1,.3\n.7,.9\n", "01", 3),
        ("2019,2020\n5,2\n1,3\n", ("2019", "2020"), 2),
        ("1,2,y\n5,2,1\n1,3,1\n", "12y", 2),
        ("x\n1\n2\n", "x", 2),
        ("1.5\n2\n", "0", 2),
        ("a,a,a.1\n1,2,3\n", ("a", "a.2", "a.1"), 1),
        ('"two\nlines",b\n1,2\n', ("two\nlines", "b"), 1),
        ("# a b\n1 2\n3 4\n", "ab", 2),
        ("5%,95%\n1,2\n3,4\n", ("5%", "95%"), 2),
        ("x\n1,5\nNA\n2,25\n3,5\n", "x", 4),
        ("1,05\n2,25\n", "0", 2),
        ("a,b\n1,2\nNA,NA\n,\n3,4\n", "ab", 3),
        ("a,b\ntrue,1\nFALSE,2\n", "ab", 2),
    ],
)
def test_headers(saved, text, columns, rows):
    sample = sco.read(saved(text))
    assert (sample.schema.columns, len(sample)) == (tuple(columns), rows)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('name,a,b\n"x, y",1,2\n"z\n""z""",3,4\n', "text columns 'name'"),
        ("a,when,b\n1,2024-01-02,2\n3,2024-01-03,4\n", "text columns 'when'"),
        (",a,b\n0,1,2\n1,3,4\n", "row names"),
        ('"a","b"\n"1",1,2\n"2",3,4\n', "row names"),
        ("a,b\nkg,-\n1,2\n3,4\n", "line 2 as a row of units"),
        ("a,b\n(1),(2)\n1,2\n3,4\n", "line 2 as a row of units"),
        ("Results,,\nx,1,2\ny,3,4\n", "as a title|'0'"),
        ('a,b,n\n1,2,x\n3,4,y\n"Source: a, b",,\n', "Source|'n'"),
        ("n,a,b\nx,1,2\ny,3,4\n,,\nSource: a,,\nNo. 2,,\n", "Source|No. 2|'n'"),
        ("a,b\n1,2\n3,4\nTotal,6\n", "'Total,6' at the end"),
        ("n,a,b\nx,1,2\ny,3,4\nTOTAL,4,6\n\nSource: a survey\n", "TOTAL|Source|'n'"),
    ],
)
def test_whatever_is_skipped_is_named(saved, text, warning):
    with pytest.warns(UserWarning, match=warning):
        assert_array_equal(sco.read(saved(text)).Z, [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,oops\n4,5\n", "line 4, column 'b': 'oops'"),
        ("a,b\n1,oops\n3,4\n4,5\n", "line 2, column 'b': 'oops'"),
        ("a,b\n1,2\n3,4\n4,oops\n", "line 4, column 'b': 'oops'"),
        ("n,b\nx,oops\ny,4\nz,5\n", "line 2, column 'b': 'oops'"),
        ("a,b\n1,2\n3,inf\n", "line 3, column 'b': 'inf'"),
        ("a;b\n1,5;2\n2,5;3.25\n", "line 3, column 'b': '3.25' .* decimal mark ','"),
        ("7,oops,3\n1,2,3\n4,5,6\n", "line 1, with the word 'oops', may be a header"),
        ("a;b\n1.234;5\n987;6\n", "'1.234' is ambiguous"),
        ("x\n1,5\n2,25\n", "one with a decimal comma"),
        ("a,b\n1,2,3\n4,5\n6,7\n8,9\n", "line 2 has 3 fields, not 2"),
        ("a,b\n1,2\n4,5\n6,7\n8,9\n1,2\n1,2,3,4,5\n", "line 7 has 5 fields, not 2"),
        ("a,b\n1,$2\n3,$0\n5,€6\n", r"line 4, column 'b': '€6' .* the unit \$"),
        ("a,b\n1,2\n3,4%\n5,6\n", "line 3, column 'b': '4%' .* no unit"),
        ("a,b\n1,2\n3,4\0\n", "line 3 holds a NUL"),
        ("a,b,c\n1,2,x\nx,x,3\n1,2,x\nx,y,z\n" + "1,2,3\n" * 9, "line 3, column 'a'"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3 opens a quote"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("a,b\nx,y\nz,w\n", "no column of numbers"),
    ],
)
def test_faults_and_ambiguities_are_named(saved, text, message):
    with pytest.raises(ValueError, match=message):
        sco.read(saved(text))


def test_a_last_name_without_values_is_a_row(saved):
    with pytest.warns(UserWarning, match="text columns"):
        assert len(sco.read(saved("n\ta\tb\nx\t1\t2\ny\t3\t4\nz\t\t\n"))) == 3


def test_a_unit_must_hold_from_block_to_block(saved, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_SIZE", 64)
    for first, second in ("1,5%\n", "1,5\n"), ("1,5\n", "1,5%\n"):
        with pytest.raises(ValueError, match="line 82, column 'b'"):
            sco.read(saved("a,b\n" + first * 40 + "1,0\n" * 40 + second * 40))


SIGNS = [*"0019..,,-+e%$() '", "€", "５", "NA", "true", "000", "inf"]


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(SIGNS), max_size=6).map("".join), min_size=1))
def test_converting_by_shape_is_converting_each_cell(column):
    kinds = [cells.kind_of(cell) for cell in column]
    assert cells.kinds_of(column) == kinds
    for mark in ".,":
        expected = np.array([cells.value_of(cell, mark) for cell in column])
        expected[np.isnan(expected) & (np.array(kinds) != "missing")] = np.inf
        assert_array_equal(cells.convert(column, mark).values, expected)


def test_long_identifiers_are_distinct_classes(saved):
    path = saved("a,y\n1,9007199254740993\n2,9007199254740992\n3,x\n4,y\n5,z\n")
    assert len(sco.read(path, target="y").schema.classes) == 5


@pytest.mark.parametrize("slip", ["Cat", "cat.", "ｃａｔ"])
def test_labels_that_look_alike_are_named(saved, slip):
    with pytest.warns(UserWarning, match=f"'cat' and '{slip}'"):
        sample = sco.read(saved(f"a,y\n1,cat\n2,dog\n3,{slip}\n"), target="y")
    assert len(sample.schema.classes) == 3


@pytest.mark.filterwarnings("error")
def test_both_encodings_of_an_accent_are_one_letter(saved):
    train = sco.read(saved("\u00e9,y\n1,th\u00e9\n2,eau\n3,the\u0301\n", "train.csv"), target="y")
    assert_array_equal(train.y, [1, -1, 1])
    assert sco.read(saved("y,e\u0301\nthe\u0301,7\n"), like=train).X.tolist() == [[7]]


def test_options_settle_ambiguities(saved):
    assert sco.read(saved("a;b\n1.234;5\n987;6\n"), decimal=",").Z[0, 0] == 1234
    assert_array_equal(sco.read(saved("x\n1,5\n2,25\n"), separator=";").Z, [[1.5], [2.25]])
    assert len(sco.read(saved("7,oops,3\n1,2,3\n4,5,6\n"), header=True)) == 2
    assert sco.read(saved("a,b\n1,2\n3,oops\n"), skip="b").dim == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_asked_for(saved, encoding):
    path = saved("größe,b\n1,2\n", encoding=encoding)
    with pytest.raises(ValueError, match="give its encoding"):
        sco.read(path)
    assert sco.read(path, encoding=encoding).schema.columns == ("größe", "b")


def test_text_labels_and_columns_follow_the_training_file(saved):
    train = sco.read(saved("Big A,b,y\n1,2,yes\n3,4,None\n", "train.csv"), target="y")
    assert train.schema.classes == ("None", "yes")
    assert_array_equal(train.y, [1, -1])
    for text in "y,extra,b,big_a\nyes,x,6,5\n", "5,6,yes\n":
        test = sco.read(saved(text), like=train)
        assert (test.X.tolist(), test.y.tolist()) == ([[5, 6]], [1])
    with pytest.raises(ValueError, match="no column 'b'"):
        sco.read(saved("Big A,y\n1,yes\n"), like=train)
    with pytest.raises(ValueError, match="'maybe' is not in the training file"):
        sco.read(saved("Big A,b,y\n1,2,maybe\n"), like=train)


def test_what_only_the_end_of_a_file_shows_holds_for_every_chunk(saved, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_SIZE", 64)
    path = saved("a;note;b;y\n" + "1;;2;c\n" * 300 + "1,5;late;;a\n3;;4;b\n")
    with warnings.catch_warnings(action="ignore"):
        whole = sco.read(path, target="y")
        chunks = list(sco.read(path, target="y", chunksize=100))
        assert {type(chunk) for chunk in sco.read(path, chunksize=100)} == {sco.Masked}
    assert [len(chunk) for chunk in chunks] == [100, 100, 100, 2]
    assert_array_equal(whole.X[-3:], [[1, 2], [1.5, np.nan], [3, 4]])
    assert_array_equal(whole.y[-3:], [2, 0, 1])
    assert_array_equal(np.vstack([chunk.X for chunk in chunks]), whole.X)
    assert_array_equal(np.concatenate([chunk.y for chunk in chunks]), whole.y)


@pytest.mark.parametrize("line", range(250, 270))
def test_a_long_row_is_found_wherever_blocks_end(saved, monkeypatch, line):
    monkeypatch.setattr(table, "BLOCK_SIZE", 64)
    with pytest.raises(ValueError, match=f"line {line} has 3 fields"):
        sco.read(saved("a,b\n" + "1,2\n" * (line - 2) + "1,2,3\n1,2\n"))


@given(
    arrays(float, (6, 3), elements=st.floats(allow_nan=False, allow_infinity=False)),
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
)
def test_whatever_pandas_writes_comes_back_exactly(saved, values, marks):
    text = pd.DataFrame(values, columns=[*"abc"]).to_csv(
        index=False, sep=marks[0], decimal=marks[1]
    )
    assert_array_equal(sco.read(saved(text)).Z, values)


@given(st.lists(st.sampled_from([*'12,,;.\n\n\t "a?', "1,2\n"]), max_size=16).map("".join))
def test_any_text_is_read_or_refused(saved, text):
    with warnings.catch_warnings(action="ignore"):
        try:
            assert len(sco.read(saved(text))) <= text.count("\n") + 1
        except ValueError as error:
            assert "table.csv: " in str(error)


def test_kinds_of_sample(saved, tmp_path):
    assert type(sco.read(saved(CLEAN))) is sco.Masked
    assert type(sco.read(saved("1,2\n"))) is sco.Points
    assert type(sco.read(saved("1,2\n"), kind=sco.Masked)) is sco.Masked
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress(SAVED_AS["tabs"].encode()))
    assert type(sco.read(tmp_path / "t.tsv.gz", target=0)) is sco.Labeled


def test_narrow_tables_without_a_telling_extension(saved):
    assert sco.read(saved("x y\n1 2\n", "a.txt")).Z.tolist() == [[1, 2]]
    assert sco.read(saved("1\n2\n", "a.txt"), kind=sco.Points).Z.tolist() == [[1], [2]]
    assert sco.read(saved("1 2\n3 4\n", "a.dat"), target=-1).y.tolist() == [2, 4]


def test_a_device_is_refused():
    with pytest.raises(ValueError, match="pipe or a device"):
        sco.read(os.devnull)


def test_public_tables_match_pandas(shared):
    path = shared / "data" / "spellman_yeast.csv"
    with pytest.warns(UserWarning, match="phase"):
        sample = sco.read(path, kind=sco.Points)
    assert_array_equal(sample.Z, pd.read_csv(path).iloc[:, 1:])
    path = shared / "data" / "msci.csv"
    assert_array_equal(sco.read(path).Z, np.loadtxt(path, delimiter=","))
