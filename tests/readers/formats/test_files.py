"""Files as people save them."""

import csv
import gzip
import io
import json
import re
import zipfile
from datetime import UTC, date, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from voxpop.readers import problems, read
from voxpop.readers.formats import files
from voxpop.tables import InputError

pytestmark = pytest.mark.usefixtures("flags")

HEADER = "question,forecaster,probability\n"
CLEAN = HEADER + "07,Málaga,0.7\n7,NA,0.25\n"
ROWS = [("07", "Málaga", 0.7), ("7", "NA", 0.25)]
RECORDS = [dict(zip(HEADER.strip().split(","), row, strict=True)) for row in ROWS]


def rows(path, **options):
    return read(path, **options).forecasts.table["question", "forecaster", "probability"].rows()


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.csv"), content)
    return buffer.getvalue()


def saved(method, frame):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer)
    return buffer.getvalue()


FORMS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": 'Our "big" poll, 2024\nDate,today\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n \n,,,,\n\n"),
    "spaces": CLEAN.replace(",", " , ").replace("Málaga ", '"Málaga\xa0"'),
    "trailing commas": HEADER + CLEAN.removeprefix(HEADER).replace("\n", ",\n"),
    "pasted twice": HEADER + CLEAN,
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.split())),
    "split accent": CLEAN.replace("á", "a\u0301"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "zip": zipped(forecasts=CLEAN, readme="Hello"),
    "json": json.dumps(RECORDS),
    "wrapped json": json.dumps({"notes": [], "data": RECORDS}, indent=2),
    "json columns": json.dumps(pl.DataFrame(RECORDS).to_dict(as_series=False)),
    "json lines": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "parquet": saved("write_parquet", pl.DataFrame(RECORDS)),
    "excel": saved("write_excel", pl.DataFrame(RECORDS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(write, form):
    assert rows(write(FORMS[form])) == ROWS


@pytest.mark.parametrize("name", ["Ÿ€", "Søren 97 ℃", "a\x1b[0mé", "吩纪", "Ã"])
def test_odd_names_in_utf8_are_not_taken_for_another_encoding(write, name):
    assert rows(write(f"{HEADER}q,{name},0.5\n")) == [("q", name, 0.5)]


def test_a_cell_that_names_an_encoding_does_not_choose_it(write):
    text = f"{HEADER}encoding: cp1252,José,0.5\n"
    assert rows(write(text)) == [("encoding: cp1252", "José", 0.5)]


def test_types_are_not_guessed_from_the_first_rows(write):
    text = HEADER + "".join(f"q{n},a,1\n" for n in range(30_000)) + "last,a,0.3\n"
    assert rows(write(text))[-1] == ("last", "a", 0.3)


def test_a_date_and_a_time_of_day_are_joined(write):
    data = read(write("question,user,Date,Time,p\nq,a,31/03/2024,9:30,0.5\n"))
    assert data.forecasts.table["time"][0] == datetime(2024, 3, 31, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("Title\n\n" + HEADER + "\nq,a,0.5\n\nr,a,2\n", 7, "2 is not a probability"),
        (HEADER + '"q\nq\nq",a,0.5\n\nr,a,2\n', 6, "2 is not a probability"),
        (HEADER + 'q,5" tall,0.5\nr,6" tall,2\n', 3, "2 is not a probability"),
        (HEADER + "q,a,0.5\nr,a,0,5\n", 3, "more cells than the 3 headings"),
        ("question,forecaster,probability,\nq,a,0,5\n", 2, "more cells than the 3 headings"),
        ("question,user,p,note\nq,a,0.5,\nr,a,0,5,\n", 3, "more cells than the 4 headings"),
        ('question,user,p,note\nq,a,0.5,"oh\nr,a,0.5,\n', 2, "none closes it"),
        (HEADER + "q,a,0.9\nr,a,0.9\nTotal,,1.8\n", 4, "is a total"),
        ("question;user;value\nq;a;1.234\n", 2, "--decimal comma"),
        ('{"question": "q", "p": 1}\n\n{"question": "r", "p": 2}', 3, "2 is not a probability"),
        ('{"question": "q", "p": 1}\n\n{"question": "r",\n', 3, "not valid JSON"),
        ("\n<!DOCTYPE html><title>404</title>", None, "HTML web page"),
        ("", None, "empty"),
        (HEADER, None, "a header, but no rows"),
        (CLEAN.encode("utf-16-le"), None, "not text in UTF-8"),
        (FORMS["excel"][:-100], None, "damaged"),
        ("[" * 100_000, None, "nested too deeply"),
        ("question,probability" + ",x" * 20_000, None, "the limit is 20,000"),
        (zipped(inner=FORMS["zip"]), None, "inside another archive"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_true_line_and_cause(write, text, line, message):
    with pytest.raises(InputError, match=message) as caught:
        read(write(text))
    assert caught.value.line == line


@pytest.mark.parametrize(
    "packed",
    [FORMS["zip"], FORMS["excel"], FORMS["gzip"], FORMS["gzip"] + gzip.compress(b"")],
    ids=range(4),
)
def test_unpacking_has_a_limit(write, monkeypatch, packed):
    monkeypatch.setattr(files, "MOST_UNPACKED", 20)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(write(packed))


def test_a_workbook_has_a_table_on_each_sheet(tmp_path):
    def workbook(probability):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d/m/yy"}) as book:
            forecasts, results = book.add_worksheet("Picks"), book.add_worksheet("Results")
            forecasts.write("B2", "Our poll")
            forecasts.write_row("B4", ["Question", "User", "Probability"])
            forecasts.write_row("B5", [7, "07", probability])
            results.write_row("A1", ["Question", "Outcome", "Resolved at"])
            results.write_row("A2", [7, True, date(2024, 3, 4)])
            book.add_worksheet("About").write("A1", "Made by us")
        return tmp_path / "book.xlsx"

    assert rows(workbook(1e-20)) == [("7", "07", 1e-20)]
    (outcome,) = read(workbook(0.5)).outcomes.table["outcome", "resolved_at"].rows()
    assert outcome == ("yes", datetime(2024, 3, 4, 23, 59, 59, 999999, UTC))
    with pytest.raises(InputError, match=r'\[Picks\], line 5, column "Probability"'):
        read(workbook(70))


# No run of these letters in Windows-1252 is also valid UTF-8, which would be ambiguous.
names = st.text("ab7 ,;\"'=+-@\n<üö€", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=60)
@given(
    st.dictionaries(st.tuples(names, names), st.integers(0, 1000), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([[], [["A title"], []]]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([lambda n: f"{n / 1000}", lambda n: f"{n / 10}%".replace(".", ",")]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_what_is_written_reads_back(
    tmp_path, said, separator, end, encoding, title, quoting, number, pack
):
    def guarded(name):
        return re.sub(r"^(?='*[=+\-@])", "'", name)

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([*title, ["Question", "USER", "prob"]])
    writer.writerows([*map(guarded, ids), number(n)] for ids, n in said.items())
    path = tmp_path / "written.csv"
    path.write_bytes(pack(text.getvalue().replace("\r\n", end).encode(encoding)))
    assert rows(path) == [(*ids, n / 1000) for ids, n in said.items()]


SAMPLES = [
    *(form if isinstance(form, bytes) else form.encode() for form in FORMS.values()),
    b"question,user,time,outcome,odds,result,options\nq,a,13/1/24 9:00,x,9/4,x,x|y\n"
    b"q,a,13/1/24 9:00,y,1.5,x,\n",
    b"question,user,time,quantile,value,actual\nq,a,2024-01-02,0.1,1,2\nq,a,2024-01-02,0.9,3,2\n",
    b"question,outcome,rank,share,winners,resolved_at\nq,a,1,,2,2024-01-02\nq,b,2,,2,2024-01-02\n",
    b"Div,Date,Time,HomeTeam,AwayTeam,FTR,PSH,PSD,PSA\nE0,11/08/2023,20:00,A,B,H,2,3,4\n",
]
junk = st.sampled_from([bytes([byte]) for byte in b',;"\n\r\0{}[%-9 \xff'] + [b""]) | st.binary(
    max_size=3
)


@settings(max_examples=150)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 6), junk), max_size=3),
)
def test_mangled_files_give_only_input_errors(tmp_path, raw, edits):
    for at, cut, new in edits:
        at %= len(raw)
        raw = raw[:at] + new + raw[at + cut :]
    (tmp_path / "mangled.csv").write_bytes(raw)
    data, errors = problems(tmp_path / "mangled.csv")
    assert errors or data is not None
    assert all(str(error) for error in errors)
