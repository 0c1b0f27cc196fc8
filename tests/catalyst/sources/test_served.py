"""A file that is served by path reads as a spreadsheet user expects, or says why it cannot."""

import gzip
from datetime import date

import pytest

from catalyst.errors import SqlError
from catalyst.sources import lines


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


CLEAN = "id,name,amount,units,sold\n1,Köln,1234.5,1500,2024-01-15\n2,b c,-0.25,3,2024-02-03\n"
COLUMNS = "STRUCT<id: BIGINT, name: STRING, amount: DOUBLE, units: BIGINT, sold: DATE>"
ROWS = [(1, "Köln", 1234.5, 1500, day(2024, 1, 15)), (2, "b c", -0.25, 3, day(2024, 2, 3))]
GERMAN = "id;name;amount;units;sold\n1;Köln;1.234,5;1.500;15.01.2024\n2;b c;-0,25;3;03.02.2024\n"
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "german": GERMAN,
    "french": GERMAN.replace("1.234", "1\u202f234").replace("1.500", "1 500"),
    "thousands": CLEAN.replace("1234.5", '"$1,234.50"').replace("1500", '"1,500"').replace("-0.25", "(0.25)"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Sales 2024,,,,\nExported on Monday\n\n" + CLEAN,
    "comments": "# Sales\n# by a, b, c, d, and e\n" + CLEAN,
    "footnotes": CLEAN + "\nSource: our books\nSubject to change\n",
    "padded footnote": CLEAN + "Total,,1234.25,1503,\n,,,,\nSource: our books,,,,\n",
    "joined end to end": CLEAN.replace("\n2,", "\nid,name,amount,units,sold\n2,"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "totals": CLEAN + "Total,,1234.25,1503,\n",
    "month first": CLEAN.replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
    "day first": CLEAN.replace("2024-01-15", "15/01/2024").replace("2024-02-03", "03/02/2024"),
    "month names": CLEAN.replace("2024-01-15", "15-Jan-2024").replace("2024-02-03", "3-Feb-2024"),
}
LINES = (
    '{"amount": 1234.5, "id": 1, "sold": "2024-01-15"}\n{"amount": -0.25, "id": 2, "sold": "2024-02-03"}\n'
)
ARRAY = "[\n" + LINES.replace("}\n{", "},\n{") + "]"


@pytest.fixture
def served(session, sql, tmp_path):
    def serve(content, name="sales.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        session.serve_path(tmp_path / name)
        return session.execute("TABLE sales").schema.sql, sql("TABLE sales")

    return serve


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_a_sheet_gives_the_same_table_however_it_was_saved(served, way):
    assert served(SAVED_OTHERWISE[way]) == (COLUMNS, ROWS)


def test_a_compressed_sheet_is_read(served):
    assert served(gzip.compress(GERMAN.encode()), "sales.csv.gz") == (COLUMNS, ROWS)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace(", ", ",\n"),
        ARRAY,
        ARRAY.replace("}\n]", "}, // the last\n]"),
        f"```json\n{ARRAY}\n```",
    ],
)
def test_json_gives_the_same_table_however_it_is_laid_out(served, text):
    columns, rows = served(text, "sales.json")
    assert columns == "STRUCT<amount: DOUBLE, id: BIGINT, sold: DATE>"
    assert rows == [(amount, id, sold) for id, _, amount, _, sold in ROWS]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["01067", "10001"], ["01067", "10001"]),
        (["+4912345", "+4912346"], ["+4912345", "+4912346"]),
        (["+5", "-2"], [5, -2]),
        (["12345678901234567890123", "1"], [12345678901234567890123, 1]),
        (["1", "n/a", "#DIV/0!", "2"], [1, None, None, 2]),
        (["NA", "DE"], ["NA", "DE"]),
        (["1", "about 2", "3"], ["1", "about 2", "3"]),
        (["TRUE", "false"], [True, False]),
        (['"a ""b"",\nc"', "d"], ['a "b",\nc', "d"]),
        (["1/2/24", "1/13/24"], ["1/2/24", "1/13/24"]),
        (["1e3", '"1,500"'], [1000.0, 1500.0]),
    ],
)
def test_cells_keep_their_meaning(served, cells, values):
    _, rows = served("n,cell\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert repr([cell for _, cell in rows]) == repr(values)


def test_a_sheet_without_a_header_keeps_its_first_row(served):
    assert served(CLEAN.partition("\n")[2])[1] == ROWS


def test_a_header_may_start_like_a_comment(served):
    assert served("#,name\n1,a\n") == ("STRUCT<`#`: BIGINT, name: STRING>", [(1, "a")])


@pytest.mark.parametrize(("first", "last"), [("Ann", "Bob"), (1, 2)])
def test_a_last_row_that_only_looks_like_a_footnote_stays(served, first, last):
    assert served(f"who,units\n{first},5\n\n{last},\n")[1] == [(first, 5), (last, None)]


def test_what_is_left_out_is_logged(served, caplog):
    caplog.set_level("WARNING", "catalyst")
    served("Sales 2024\n" + SAVED_OTHERWISE["totals"])
    assert "above the header are left out" in caplog.text
    assert "holds totals" in caplog.text


def test_a_last_row_that_only_looks_like_totals_stays(served):
    assert served("company,units\nShell,5\nBP,7\nTotal,9\n")[1][-1] == ("Total", 9)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("sales.csv", "n,sold\n1,01/02/2024\n2,03/04/2024\n", "day or its month first.*dateFormat"),
        ("sales.tsv", "n\tamount\n1\t1,234\n", "decimals or thousands.*locale"),
        ("sales.csv", CLEAN + "3,x,y,1,2,2024-01-01\n", "more fields than the header"),
        ("sales.csv", CLEAN + "3,x\n", "fewer fields than the header"),
        ("sales.csv", CLEAN + '3,x,1,2,"2024\n4,x,1,2,3\n', "never closed"),
        ("sales.csv", CLEAN.encode("cp1252"), "not UTF-8.*encoding"),
        ("sales.csv", CLEAN.encode("utf-16"), "not UTF-8.*encoding"),
        ("sales.csv", "", "empty"),
        ("sales.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-20], "Cannot read"),
        ("sales.json", LINES + '{"id": }', "not valid JSON on line 3"),
        ("sales.json", "[1, 2]", "neither an object"),
        ("sales.parquet", "PAR1 and no more", "cut short"),
        ("sales.orc", "ORC and no more", "Cannot read"),
        ("sales.xlsx", "PK", "ends with none of"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(served, name, content, cause):
    with pytest.raises(SqlError, match=cause) as caught:
        served(content, name)
    assert name in str(caught.value)


def test_a_long_sheet_is_typed_by_all_its_rows(served, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 256)
    text = "n,note,amount,sold\n" + "".join(f'{n},"é\n{n}",{n},01/02/2024\n' for n in range(200))
    _, rows = served(text + "200,,0.5,25/12/2024\n")
    assert rows[:-1] == [(n, f"é\n{n}", n, day(2024, 2, 1)) for n in range(200)]
    assert rows[-1] == (200, None, 0.5, day(2024, 12, 25))


def test_a_file_that_is_saved_again_is_read_anew(served, sql, tmp_path):
    served(CLEAN)
    (tmp_path / "sales.csv").write_text("sold;id;amount\n15.01.2024;7;2,5\n")
    assert sql("TABLE sales") == [(7, None, 2.5, None, day(2024, 1, 15))]
    (tmp_path / "sales.csv").write_text("id,units\n1,many\n2,few\n")
    with pytest.raises(SqlError, match="`units` now holds STRING"):
        sql("TABLE sales")


def test_the_files_of_a_folder_may_each_be_saved_their_own_way(session, sql, tmp_path):
    (tmp_path / "sales").mkdir()
    for name, text in {"a.csv": CLEAN, "b.csv": GERMAN, "_SUCCESS": "done"}.items():
        (tmp_path / "sales" / name).write_text(text)
    session.serve_path(tmp_path / "sales")
    assert sql("TABLE sales") == ROWS * 2
