import polars as pl
import pytest

import voxpop as vp
from voxpop.readers import expand, problems, read, read_frame
from voxpop.tables import Forecasts, InputError, Outcomes

pytestmark = pytest.mark.usefixtures("flags")

HEADER = "question,forecaster,probability\n"
FORECASTS = HEADER + "q1,ann,0.7\nq2,ann,0.2\n"
OUTCOMES = "question,outcome\nq1,yes\n"


def test_a_folder_skips_what_is_no_table(write, tmp_path):
    write(FORECASTS, "forecasts.csv"), write(OUTCOMES, "outcomes.csv")
    write('"Remember the milk', "notes.txt"), write("<html>", "report.html"), write("", ".hidden")
    write("time,text\n2024-01-01,Snow\n", "news.csv")
    data = read(tmp_path)
    assert data.files["layout", "table", "rows"].rows() == [
        ("voxpop", "forecasts", 2),
        ("voxpop", "outcomes", 1),
    ]
    assert [note.count("skipped") for note in data.notes] == [1, 1, 1]
    assert data.prices is None


def test_a_named_file_that_is_no_table_says_what_it_lacks(write):
    with pytest.raises(InputError, match=r'news.csv: No column "question".*--column question='):
        read([write(FORECASTS), write("time,text\n2024-01-01,Snow\n", "news.csv")])


def test_a_file_reached_twice_is_read_once(write, tmp_path):
    forecasts, outcomes = write(FORECASTS, "f [1].csv"), write(OUTCOMES, "o.csv")
    source = [tmp_path, forecasts, f"{tmp_path}/*.csv", tmp_path / ".." / tmp_path.name]
    assert expand(source) == [forecasts, outcomes]
    data = read(source, outcomes=outcomes)
    assert (data.files.height, data.notes) == (2, ())


@pytest.mark.parametrize("name", ["absent.csv", "*.absent", "", "a\0b", "x" * 5000])
def test_a_path_to_nothing_is_refused(name):
    with pytest.raises(InputError):
        read(name)


def test_data_tables_and_frames_can_be_read_again(write):
    data = read(write(FORECASTS))
    assert read(data) is data
    results = pl.DataFrame({"question": ["q1"], "outcome": [1]})
    for outcomes in (results, results.lazy(), Outcomes(results), read(results)):
        for source in (data, data.forecasts):
            again = read(source, outcomes=outcomes)
            assert again.forecasts.table.equals(data.forecasts.table)
            assert again.outcomes.table["outcome"].to_list() == ["yes"]


def test_a_table_brings_its_questions_columns():
    rows = pl.DataFrame(
        {"question": "q", "user": "f", "outcome": list("abc"), "p": [1.0, 0.5, 0.5], "winners": 2}
    )
    assert read(Forecasts(rows)).questions.table["winners"].to_list() == [2]


def test_a_chosen_column_beats_one_with_our_name(write):
    path = write("question,Name,probability,revised\nq,ann,0.2,0.9\n")
    table = read(path, columns={"probability": "revised", "forecaster": "name"}).forecasts.table
    assert table["forecaster", "probability", "probability_original"].rows() == [
        ("ann", 0.9, "0.2")
    ]


def test_two_synonyms_need_a_choice(write):
    path = write("question,user,model,prob\nq,ann,m1,0.2\n")
    with pytest.raises(InputError, match="--column forecaster="):
        read(path)
    assert read(path, ignore=["user"]).forecasts.table.rows() == [("q", "m1", None, "yes", 0.2)]


@pytest.mark.parametrize(
    "options", [{"columns": {"time": "When"}}, {"ignore": ["When"]}, {"columns": {"When": "time"}}]
)
def test_an_option_that_names_nothing_is_refused(write, options):
    with pytest.raises(InputError, match=r'(?i)"When"'):
        read(write(FORECASTS), **options)


def test_a_file_without_forecasters_is_one(write):
    data = read([write("question,probability\nq,0.5\n", name) for name in ("ann.csv", "bob.csv")])
    assert data.forecasts.table["forecaster"].to_list() == ["ann", "bob"]
    assert len(data.notes) == 1


def test_one_file_may_hold_forecasts_results_and_questions(write):
    text = "question,user,prob,result,resolved_at,topic,mood\n"
    data = read(
        write(text + "q,a,.7,1,2024-01-02,sport,up\nq,b,.6,1,2024-01-02,,down\nr,a,.5,,,art,up")
    )
    assert data.forecasts.table.columns[5:] == ["mood"]
    assert data.outcomes.table["question", "outcome"].rows() == [("q", "yes")]
    assert data.questions.table["topic"].to_list() == ["sport", "art"]
    assert data.notes == ('Did not use 1 column: "mood".',)


@pytest.mark.parametrize("results", [("1", "0"), ("Yes", "no"), ("no", ""), ("0", "0")])
def test_a_result_called_outcome_is_ambiguous(write, results):
    path = write(
        "question,forecaster,probability,outcome\nq,a,0.7,{}\nr,a,0.2,{}\n".format(*results)
    )
    with pytest.raises(InputError, match="--column resolution=outcome"):
        read(path)
    data = read(path, columns={"resolution": "outcome"})
    assert data.forecasts.table["outcome"].to_list() == ["yes", "yes"]
    assert data.outcomes.table.height == len(list(filter(None, results)))
    assert "no" in read(path, columns={"outcome": "outcome"}).forecasts.table["outcome"]


def test_forecasts_given_as_outcomes_are_refused(write):
    with pytest.raises(InputError, match="given as outcomes"):
        read(write(FORECASTS), outcomes=write(FORECASTS, "other.csv"))


def test_a_conflict_names_both_lines(write):
    with pytest.raises(InputError, match=r"line 4.*probability is 0.6 here and 0.3 at line 2"):
        read(write(HEADER + "q,a,0.3\nr,a,0.5\nq,a,0.6\n"))
    with pytest.raises(InputError, match=r"b.csv, line 2.*at .*a.csv, line 2"):
        read([write(HEADER + "q,a,0.3\n", "a.csv"), write(HEADER + "q,a,0.6\n", "b.csv")])


def test_problems_lists_each_once_and_keeps_the_rest(write):
    text = "question,forecaster,outcome,probability\nq,a,x,lots\nq,a,y,.5\nr,a,x,.2\nr,a,y,.2\n"
    files = [write(text + "s,a,x,1\nt,a,x,7\nu,a,x,8\n"), write("<html>", "page.csv"), "absent.csv"]
    data, errors = problems(files)
    assert [(error.line, error.value) for error in errors] == [
        *[(None, None), (2, "lots"), (7, 7), (None, None), (4, None)]
    ]
    assert "and 1 more row like it" in str(errors[2])
    assert data.forecasts.table["question"].to_list() == ["s"]
    assert problems("absent.csv")[0] is None


def test_any_small_table_reads_as_text(write):
    path = write("Dated news\n\nTime;Text\n2024-01-02;'=1+1\n2024-01-03;07\n".encode("utf-16"))
    assert read_frame(path).to_dict(as_series=False) == {
        "Time": ["2024-01-02", "2024-01-03"],
        "Text": ["=1+1", "07"],
    }
    assert read_frame(write("'@ann\nuser\n\n07\n")).to_dict(as_series=False) == {
        "@ann": ["user", "07"]
    }


@pytest.mark.parametrize(
    "folder",
    [
        *("acx-2023", "predictionbook", "replication", "tennis", "hong-kong-races", "unemployment"),
        *("intrade-2008", "polymarket-2024", "nba-draft", "summer-movies", "formula-one"),
        "polymarket-2022",
    ],
)
def test_public_data_reads_with_no_row_lost(real_data, folder):
    data = read(real_data / folder)
    for path in (real_data / folder).iterdir():
        if path.stem != "news":
            kind = "estimates" if data.estimates and path.stem == "forecasts" else path.stem
            assert getattr(data, kind).table.height == len(path.read_bytes().splitlines()) - 1


def test_a_heading_is_never_a_pattern(write):
    table = read(write("question,user,p,*,^q.*$\nq,a,0.5,x,y\n")).forecasts.table
    assert table.row(0) == ("q", "a", None, "yes", 0.5, "x", "y")


@pytest.mark.parametrize(
    "text", ["price_cents\nq,45", "price\nq,45%", "price_cents,payout\nq,45,100", "price\nq,45"]
)
def test_a_price_is_divided_by_its_payout_once(write, text):
    table = vp.extract(write(f"question,{text}\n"), payout=100).table
    assert table["probability"].to_list() == [0.45]


def test_one_side_implies_the_other_where_just_two_were_forecast(write):
    path = write("question,user,outcome,p\na,x,cat,0.7\na,z,cat,0.6\na,z,dog,0.4\n")
    pooled = vp.forecast(path, method="mean").table["probability"]
    assert pooled.to_list() == pytest.approx([0.65, 0.35])


@pytest.mark.parametrize(("as_of", "bookmaker"), [("2024-01-01 12:00", "A"), ("2024-01-03", "B")])
def test_a_skipped_book_ends_the_offer_of_the_one_before_it(write, as_of, bookmaker):
    head = "question,bookmaker,time,outcome,odds\n"
    books = {"A": (2.0, 1.8), "B": (1.95, 1.85), "C": (0, 1.9)}
    rows = (
        f"q,{name},2024-01-01,P,{p}\nq,{name},2024-01-01,Q,{q}\n" for name, (p, q) in books.items()
    )
    paths = [
        write(head + "".join(rows)),
        write(
            f"{head}q,A,2024-01-02,P,x\nq,A,2024-01-02,Q,1.5\nq,B,2024-01-02,P,1.95\n"
            "q,B,2024-01-02,Q,1.85\n",
            "later.csv",
        ),
    ]
    odds = vp.read(paths).odds.table
    assert odds.filter(pl.col("odds").is_null())["forecaster"].to_list() == ["A", "A"]
    mine = write("question,outcome,probability\nq,P,0.6\nq,Q,0.4\n", "mine.csv")
    assert vp.bet(paths, probabilities=mine, as_of=as_of).table["bookmaker"].to_list() == [
        bookmaker
    ]
