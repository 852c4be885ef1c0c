"""Options that say what a file's columns and rows mean."""

import polars as pl
import pytest

import voxpop as vp
from voxpop.readers import read_streams

pytestmark = pytest.mark.usefixtures("flags")
SEASONS = "year,round,who,pct\n2020,1,ann,70\n2020,2,ann,20\n2021,1,ann,40\n"
KEYS = {"columns": {"question": "year+round", "forecaster": "who"}}
DERIVED = KEYS | {"derive": {"probability": "pct / 100"}}


def said(data):
    return sorted(data.forecasts.table["question", "forecaster", "probability"].rows())


def test_a_key_of_several_columns_joins_forecasts_to_their_results(write):
    results = write("round,year,outcome\n1,2020.0,yes\n", "results.csv")
    data = vp.read(write(SEASONS), outcomes=results, **DERIVED)
    assert said(data) == [
        ("2020 / 1", "ann", 0.7),
        ("2020 / 2", "ann", 0.2),
        ("2021 / 1", "ann", 0.4),
    ]
    assert data.outcomes.table["question", "outcome"].rows() == [("2020 / 1", "yes")]
    assert data.notes == ()


def test_a_heading_with_a_plus_wins(write):
    for text in ("a,b,a+b,user,p\n1,2,q,ann,0.5\n", "a+b,user,p\nq,ann,0.5\n"):
        path = write(text)
        assert said(vp.read(path, columns={"question": "a+b"})) == [("q", "ann", 0.5)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"question": "year+rund", "probability": "pct"}}, "rund"),
        (KEYS | {"derive": {"probability": "pct / 100", "x": "pcx / 2"}}, '--derive names "pcx"'),
        (KEYS | {"derive": {"probability": "pct /"}}, "Cannot apply --derive pct /"),
        (DERIVED | {"ignore": ["tmp*"]}, r'--ignore names "tmp\*"'),
    ],
)
def test_a_slip_in_an_option_is_named(write, options, message):
    with pytest.raises(vp.InputError, match=message):
        vp.read(write(SEASONS), **options)


@pytest.mark.parametrize(
    ("key", "cells"),
    [("y+m+d", "2024,3,1"), ("y+m", "2024-03-01,00:00"), ("y+m", "1 Mar 2024,00:00")],
)
def test_the_parts_of_a_time_are_joined_as_a_time(write, key, cells):
    path = write(f"question,forecaster,probability,{key.replace('+', ',')}\nq,a,0.5,{cells}\n")
    time = vp.read(path, columns={"time": key}).forecasts.table["time"][0]
    assert f"{time:%F %R}" == "2024-03-01 00:00"


def test_files_and_folders_name_forecasters_but_not_results(tmp_path):
    for team, value in (("ann", 1), ("bob", 3)):
        (tmp_path / team).mkdir()
        (tmp_path / team / "final.csv").write_text(f"question,value\nq,{value}\n")
    (tmp_path / "outcomes.csv").write_text("question,value\nq,2\n")
    data = vp.read(f"{tmp_path}/**/*.csv", columns={"forecaster": "folder+file"})
    assert sorted(data.estimates.table["forecaster", "value"].rows()) == [
        ("ann / final", 1),
        ("bob / final", 3),
    ]
    assert data.outcomes.table["value"].to_list() == [2]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("a + b", 19),  # Not the texts joined.
        ("CASE WHEN a > b THEN 1 ELSE 2 END", 2),
        ("c * 2", 3),
        ("LENGTH(a || b)", 3),
        ("EXTRACT(month FROM day)", 3),
        ("CASE WHEN a = '9' AND b > 5 THEN 4 END", 4),
    ],
)
def test_derive_sees_the_numbers_and_dates_that_text_spells(write, expression, value):
    path = write("question;forecaster;a;b;c;day\nq;ann;9;10;1,5;31/03/2024\n")
    data = vp.read(path, derive={"value": expression}, ignore="day")
    assert data.estimates.table["value"].to_list() == [value]


def test_derived_text_keeps_the_spelling_of_numbers():
    frame = pl.DataFrame({"n": ["07", "8"], "forecaster": "ann", "probability": 0.5})
    data = vp.read(frame, derive="question='q' || n")
    assert sorted(data.forecasts.table["question"]) == ["q07", "q8"]


def test_wildcards_spare_the_columns_that_were_chosen(write):
    path = write("question,user,Note 1,note_p,mood\nq,ann,x,0.5,y\n")
    data = vp.read(path, columns={"probability": "note_p"}, ignore="note*")
    assert data.notes == ('Did not use 1 column: "mood".',)
    assert vp.read(path, columns={"probability": "note_p"}, ignore="*").notes == ()


def test_a_column_that_an_option_names_is_not_unused(write):
    path = write("question,user,p,result,desk,mood,age\nq,ann,0.5,1,a,x,3\nr,ann,0.2,0,a,x,3\n")
    notes = vp.score(path, by="desk", where="age > 1").notes
    assert [note for note in notes if note.kind == "unused columns"] == [
        'Did not use 1 column: "mood".'
    ]


DIRTY = "question,model,kind,Prob,result\n"
DIRTY += "q,a,lite,0.2,1\nq,a,full,0.9,1\nq,b,lite,oops,1\nq,b,full,0.7,1\n"


@pytest.mark.parametrize(
    "options",
    [
        {"where": "kind = 'full'"},
        {"where": "Prob > 0.5"},
        {"where": "kind <> 'lite' AND probability > 0", "ignore": "kind"},
        {"where": "kind = 'full'", "strict": True},
    ],
)
def test_rows_that_are_not_wanted_are_not_checked(write, options):
    result = vp.extract(write(DIRTY), **options)
    assert result.table["forecaster", "probability"].rows() == [("a", 0.9), ("b", 0.7)]
    assert "Left out 2 rows by --where." in result.notes
    assert said(vp.read(write(DIRTY), **options)) == [("q", "a", 0.9), ("q", "b", 0.7)]


def test_an_excluded_account_causes_no_fault(write):
    path = write("question,forecaster,probability\nq,ann,0.5\nq,bot,7\nq,bot,0.1\nq,bot,0.2\n")
    assert vp.extract(path, exclude=["bot"]).table["forecaster"].to_list() == ["ann"]
    assert said(vp.read(path, exclude=["bot"])) == [("q", "ann", 0.5)]


def test_a_test_of_the_questions_file_forgives_the_others_faults(write):
    path = write("question,forecaster,probability\nq,ann,0.5\nr,ann,7\n")
    about = write("question,topic\nq,sport\nr,art\n", "questions.csv")
    table = vp.extract([path, about], where="topic = 'sport' AND forecaster = 'ann'").table
    assert table["question"].to_list() == ["q"]


def test_a_forecast_stays_whole_when_one_of_its_rows_matches(write):
    rows = "q,a,x,0.4,D\nq,a,y,0.6,R\nq,b,x,9,G\n"
    path = write("question,forecaster,outcome,probability,party\n" + rows)
    assert vp.extract(path, where="party = 'D'").table["probability"].to_list() == [0.4, 0.6]


def test_streams_events_and_baskets_take_the_same_options(write):
    rows = "2024-01-06,old,1,2\n2024-01-06,all,3,4\n2024-01-13,all,5,x\n"
    options = {"derive": {"twice": "a * 2"}, "where": "age = 'all'", "ignore": "b*"}
    streams = read_streams(write("date,age,a,b\n" + rows), exclude=["a"], **options)
    assert streams.table["stream", "value"].rows() == [("twice", 6), ("twice", 10)]

    log = write(
        "shard,n,time,event\neu,1,2024-01-01,a\nus,1,2024-01-01,a\nqa,1,never,a\n", "log.csv"
    )
    players = vp.mine.features(log, id="shard+n", where="shard <> 'qa'").table["player"]
    assert players.to_list() == ["eu / 1", "us / 1"]

    till = write("shop,slip,what\na,1,Tea\na,1,bun\nb,1,tea\nb,2,bun\n", "till.csv")
    sets = vp.mine.rules(
        till, basket="shop+slip", derive="item=LOWER(what)", min_support=0.5
    ).itemsets
    assert dict(sets["itemset", "baskets"].rows()) == {"tea": 2, "bun": 2}


def test_times_in_an_unnamed_index_are_the_forecasts_times():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {"question": "q", "forecaster": ["ann", "late"], "probability": [0.6, 1.0]},
        index=pd.to_datetime(["2024-01-01", "2024-03-01"]),
    )
    ended = pl.DataFrame({"question": ["q"], "outcome": "yes", "resolved_at": "2024-02-01"})
    assert vp.score(frame, outcomes=ended).table["forecaster"].to_list() == ["ann"]


def test_naming_blank_outcomes_leaves_open_questions_open(write):
    path = write("question,user,outcome,p\nq,a,Ash,0.6\nq,a,,0.4\n")
    with pytest.raises(vp.InputError, match=r"line 3.*outcome is blank.*--derive"):
        vp.read(path)
    ended = write("question,outcome\nq,\n", "outcomes.csv")
    table = vp.forecast([path, ended], derive="outcome=COALESCE(outcome, 'other')").table
    assert table["outcome"].to_list() == ["Ash", "other"]
