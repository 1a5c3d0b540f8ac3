import csv
import io
import sys

import pytest
from hypothesis import strategies as st

from seedset.api.errors import Reason, SeedSetError
from seedset.rows import Gap, read_tables
from seedset.rows.formats.csv_rows import csv_layout
from tests.rows.support import Stored, in_map, random_test, read, refusal, rows, table, typed

CLEAN = "code,label\nNA,Namibia\n007,Zoë\n"
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "semicolon": CLEAN.replace(",", ";"),
    "tab": CLEAN.replace(",", "\t"),
    "pipe": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Words, the "best\n\n' + CLEAN,
    "padded title": "Words,\nExported,today\n,\n" + CLEAN,
    "empty rows and columns": ",code,,label,\n,NA,,Namibia,\n\n,,,,\n , ,\n,007, ,Zoë,\n\n",
    "loose header": " CODE ,\xa0label\nNA,Namibia\n007,Zoë\n",
    "all quoted": '"code","label"\n"NA","Namibia"\n"007","Zoë"\n',
    "spaced": 'code, label\nNA, "Namibia"\n007, Zoë\n',
    "spaced but for quotes": 'code, label\nNA,"Namibia"\n007, Zoë\n',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_saved_file_equals_the_clean_one(content):
    assert rows(read("a.csv", content)) == [{"code": "NA", "label": "Namibia"}, {"code": "007", "label": "Zoë"}]


def test_spaces_in_values_stay():
    assert read("a.csv", "code, label\na, x \nb,y\n").columns["label"] == [" x ", "y"]
    assert read("a.csv", "code,label\na, x\n").columns["label"] == [" x"]


def test_header_takes_the_manifests_spelling():
    parsed = read("a.csv", "CODE,label,Other\na,b,c\n", columns={"Label": {"owner": "Seed"}})
    assert list(parsed.columns) == ["code", "Label", "Other"]
    assert parsed.loose_names


def test_header_needs_every_key_column():
    assert rows(read("a.csv", "a\nB;A\n1,5;2\n", key=["a", "b"])) == [{"a": "2", "b": "1,5"}]
    assert "(a, b)" in refusal("a.csv", "a,c\n1,2\n", key=["a", "b"])


def test_delimiter_option():
    assert rows(read("a.csv", "code:x\na,b:c\n", delimiter=":")) == [{"code": "a,b", "x": "c"}]
    assert "delimiter" in refusal("a.csv", CLEAN, Reason.INVALID_SPEC, delimiter='"')


def test_empty_cell_is_blank_quoted_or_not():
    assert read("a.csv", 'code,x\na,\nb,""\nc,null\n').columns["x"] == [Gap.BLANK, Gap.BLANK, "null"]


def test_null_marker():
    assert read("a.csv", "code,x\na,\nb,\\N\n", nullMarker="\\N").columns["x"] == ["", None]


def test_blanks_and_lines_hold_in_a_long_file():
    body = "".join(f"k{n},{n if n % 1000 else ''}\n" for n in range(40_000))
    parsed = read("a.csv", f'code,x\nfirst,"two\nlines"\n\n{body}')
    assert parsed.columns["x"] == ["two\nlines", *(str(n) if n % 1000 else Gap.BLANK for n in range(40_000))]
    assert list(parsed.lines) == [2, *range(5, 40_005)]


def test_a_long_file_takes_less_than_a_pointer_for_each_short_cell():
    text = "code,x\n" + "".join(f"{n},same\n" for n in range(20_000))
    [[parsed]] = read_tables([table(in_map("a.csv"))], Stored({"a.csv": text}))
    assert sum(map(sys.getsizeof, parsed.columns["x"].blocks())) < 8 * 20_000


def test_long_cell():
    assert len(read("a.csv", "code,x\na," + "x" * 2**20).columns["x"][0]) == 2**20


def test_header_alone_is_an_empty_table():
    assert read("a.csv", "code,label").columns == {"code": [], "label": []}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no content"),
        ("\ufeff \r\n", "no content"),
        ("code,x\na,1\nb\n", "line 3: the row has 1 cell,"),
        ("code,x\na,1,\n", "line 2: the row has 3 cells"),
        ('code,x\na,1\nb,"open\nc,2\n', "line 3: a quote opens"),
        ('code,x\na,"5" disk"\n', "line 2: text follows a closing quote"),
        ("code,x\na,1\rb,2\n", "line 2: a carriage return"),
        (",code\n0,a\n", "line 2: cell 1 has a value, but no name"),
        ("code,x, x\n", "cells 2 and 3 the same name"),
        ("Code,CODE\n", "cells 1 and 2 the same name"),
        ("code,x\na,1\ncode,x\nb,2\n", "line 3: the header is repeated"),
        ("a,1\nb,2\ncode,x\nd,3\n", "line 3: the lines above this header look like rows"),
        ("code,x\na,1.5\nb,2\nTotal,3.50\n", "line 4: this row only sums up"),
        ("a,1\nb,2\n", "no header"),
        ("code,x\n".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_broken_file_is_refused(content, words):
    assert words in refusal("a.csv", content)


def test_a_row_may_be_called_total():
    assert read("a.csv", "code,rank\nnet,1\ntax,2\ntotal,4\n").columns["code"][-1] == "total"


def test_every_ragged_row_is_named():
    message = refusal("a.csv", "code,x\na\nb,1\nc,1,2\n")
    assert [line.split(": ")[0][-6:] for line in message.splitlines()] == ["line 2", "line 4"]


def test_a_nul_stays_in_its_cell():
    assert rows(read("a.csv", "code,x\na,1\0two\nb,3\n")) == [{"code": "a", "x": "1\0two"}, {"code": "b", "x": "3"}]


CELLS = st.lists(st.sampled_from('ab ,;|\t"\n\\é\0\x0c\x85\u2028😀')).map("".join)


@random_test(
    150,
    cells=st.lists(st.tuples(CELLS, CELLS), max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_what_a_csv_writer_wrote_reads_back(cells, delimiter, quoting, line_end):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerow(["x", "code", "y"])
    lines = []
    for number, (x, y) in enumerate(cells):
        lines.append(out.getvalue().count("\n") + 1)
        writer.writerow([x, number, y])
    parsed = read("a.csv", out.getvalue().replace("\n", line_end))
    assert rows(parsed) == [
        {"x": x or Gap.BLANK, "code": str(n), "y": y or Gap.BLANK} for n, (x, y) in enumerate(cells)
    ]
    assert list(parsed.lines) == lines


def test_short_rows_under_a_wide_header_count_as_values_left_out():
    text = "code" + "," * 20_000 + "\n" + "a\n" * 500
    assert "limit of 100 columns" in refusal("a.csv", text, allowShortRows=True)


def test_a_key_whose_name_is_a_space_names_no_column():
    assert rows(read("a.csv", '" "\n""\n', key=[" "])) == []


def test_the_layout_is_found_under_a_title_of_any_length():
    spec = table(in_map("a.csv"))
    assert csv_layout("x" * 140_000 + "\ncode;name\n", spec.rows_from[0], spec).names == ["code", "name"]


@random_test(300, lines=st.lists(st.text("ab ,\t\x0b\x0c\x1c\x85\u2028", max_size=6), max_size=6))
def test_a_file_with_no_quotes_is_split_as_one_with_them(lines):
    def outcome(header):
        try:
            return typed(read("a.csv", "\n".join([header, "x,y", *lines])))
        except SeedSetError as error:
            return error.message

    assert outcome("code,label") == outcome('"code",label')
