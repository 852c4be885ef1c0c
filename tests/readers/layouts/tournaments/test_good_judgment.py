from datetime import UTC, datetime

import pytest

import voxpop as vp

IFPS = """\
ifp_id,q_type,q_text,q_status,date_suspend,date_to_close,date_closed,outcome,options
1-0,0,Will São Tomé vote?,closed,3/9/12 0:00,3/10/12,3/5/12,b,"(a) Yes, (b) No"
2-1,1,Talks?,voided,NULL,3/10/12,NA,,"If he wins :  (a) Yes, (b) No"
2-2,2,Talks?,closed,3/9/12 9:00,3/10/12,3/11/12,a,"If he loses :  (a) Yes, (b) No"
3-6,6,How many?,closed,3/9/12 0:00,3/10/12,3/10/12,c,"(a) Under 1,000, (b) 1,000, (c) More"
"""


def survey(*forecasts):
    rows = [
        f"{question},{who},{serial},{action},{letter},{value},2012-03-{day:02} 10:00:00\n"
        for serial, (question, who, action, day, values) in enumerate(forecasts)
        for letter, value in zip("abcd", values, strict=False)
    ]
    return "ifp_id,user_id,forecast_id,fcast_type,answer_option,value,timestamp\n" + "".join(rows)


@pytest.fixture
def files(write):
    asked = write(IFPS.replace("\n", "\r").encode("cp1252"), "ifps.csv")
    return lambda *forecasts: [asked, write(survey(*forecasts))]


def test_questions_keep_their_options_branches_and_times(files):
    data = vp.read(files(("3-6", "07", 0, 1, [0.2, 0.3, 0.5])))
    assert data.questions.table.select("title", "group", "type").rows() == [
        ("Will São Tomé vote?", "1", "plain"),
        ("If he wins: Talks?", "2", "conditional"),
        ("If he loses: Talks?", "2", "conditional"),
        ("How many?", "3", "ordered"),
    ]
    assert data.questions.table["closed_at"].dt.day().to_list() == [5, 10, 9, 9]
    assert data.outcomes.table["outcome"].to_list() == ["no", "void", "yes", "More"]
    assert data.outcomes.table["resolved_at"][0] == datetime(2012, 3, 5, 23, 59, 59, 999999, UTC)
    assert vp.score(data, rule="rps").table["score"][0] == pytest.approx((0.2**2 + 0.5**2) / 2)


def test_a_withdrawn_forecast_counts_until_it_is_withdrawn(files):
    ann = [("1-0", "ann", action, day, [0.8, 0.2]) for action, day in ((0, 1), (4, 2), (0, 4))]
    given = files(*ann, ("1-0", "bo", 0, 1, [0.2, 0.8]))
    pooled = [
        vp.forecast(given, method="mean", as_of=f"2012-03-0{day}").table["probability"][0]
        for day in (2, 3, 5)
    ]
    assert pooled == pytest.approx([0.5, 0.2, 0.5])


def test_a_resolved_question_loses_only_those_withdrawn_by_its_decision_time(files):
    said = (("ann", 0, 1), ("ann", 4, 2), ("bo", 0, 1), ("bo", 4, 4), ("cy", 0, 3))
    odds = {"ann": [0.9, 0.1], "bo": [0.6, 0.4], "cy": [0.4, 0.6]}
    given = files(*(("1-0", *row, odds[row[0]]) for row in said))
    assert vp.backtest(given, method="mean").table["brier"][0] == pytest.approx(0.25)
    assert len(vp.score(given).table) == 3


def test_slips_are_left_out_with_a_note(files):
    twice = [("1-0", "ann", 0, 1, [0.8, 0.2]), ("1-0", "ann", 1, 1, [0.7, 0.3])]
    given = files(*twice, ("3-6", "ann", 0, 1, [0.2, 0.3]))
    data = vp.read(given)
    assert sorted(data.forecasts.table["probability"]) == [0.3, 0.7]
    assert sum("Left out 2 rows" in note for note in data.notes) == 2
    with pytest.raises(vp.InputError, match=r"sum to 0\.5"):
        vp.read(given, strict=True)


def test_an_option_that_the_question_lacks_is_refused(files):
    with pytest.raises(vp.InputError, match=r'line 4.*no option "c"'):
        vp.read(files(("1-0", "ann", 0, 1, [0.2, 0.3, 0.5])))


def test_the_real_files_are_read_whole(real_data):
    folder = real_data / "formats/good-judgment"
    data = vp.read(folder)
    lines = (folder / "survey_fcasts.yr1.csv").read_text().splitlines()
    assert len(data.forecasts.table) == len(lines) - 1
    voided = (folder / "ifps.csv").read_bytes().count(b",voided,")
    assert (len(data.questions.table), (data.outcomes.table["outcome"] == "void").sum()) == (
        617,
        voided,
    )
