from datetime import UTC, datetime

import pytest

from voxpop.readers import read
from voxpop.samples.hollywood import movies
from voxpop.tables import InputError

pytestmark = pytest.mark.usefixtures("flags")

STOCKS = """Film,Released,Halt,Adjust,Week one,Delist,Screens
Big,2024-03-01,H$58,87,90,95,"$3,100"
Plain,2024-03-06,29,14.5,,12,NA
Small,2024-03-01,,,2,0,40
Soon,2024-06-07,5.8,,,,
"""


def by_question(table, column):
    return dict(table.table[["question", column]].rows())


def test_each_film_gives_two_questions(write):
    data = read(write(STOCKS))
    assert by_question(data.estimates, "value") == pytest.approx(
        {"Big": 20, "Plain": 10, "Soon": 2}
        | {"Big (four weeks)": 90, "Plain (four weeks)": 14.5, "Small (four weeks)": 2}
    )
    assert by_question(data.outcomes, "value") == pytest.approx(
        {"Big": 30, "Plain": 5}
        | {"Big (four weeks)": 95, "Plain (four weeks)": 12, "Small (four weeks)": 0}
    )
    big = data.questions.table.filter(group="Big")[["topic", "Screens"]]
    assert big.rows() == [("opening weekend", "3100"), ("four weeks", "3100")]
    assert set(data.estimates.table["forecaster"]) == {"market"}
    assert data.facts == ()


def test_the_factor_scales_the_weekend_alone(write):
    values = by_question(read(write(STOCKS), factor=2).estimates, "value")
    assert (values["Big"], values["Big (four weeks)"]) == (29, 90)
    assert "read already" in read(read(write(STOCKS)), factor=2).notes[0]
    with pytest.raises(InputError, match="--factor"):
        read(write(STOCKS), factor=0)


def test_nothing_is_known_early(write):
    data = read(write(STOCKS))
    said, closed = by_question(data.estimates, "time"), by_question(data.questions, "closed_at")
    known = by_question(data.outcomes, "resolved_at")
    assert all(said[question] < closed[question] < known[question] for question in known)
    assert said["Big"] > datetime(2024, 3, 1, tzinfo=UTC)
    # It opened on a Wednesday, and its adjusted price gives its weekend away.
    assert said["Plain (four weeks)"] >= known["Plain"] > datetime(2024, 3, 11, 12, tzinfo=UTC)
    assert known["Big (four weeks)"] > datetime(2024, 3, 29, tzinfo=UTC)


def test_without_release_dates_there_are_no_times(write):
    data = read(write("Name,halt,adjust,delist\nBig,58,87,95\n"), columns={"question": "Name"})
    assert data.estimates.table["time"].to_list() == [None, None]


@pytest.mark.parametrize(
    "row", ["Big,-1,2,3", "Big,soon,2,3", ",1,2,3", "Total,1,2,3", "Big,1,5,2,3"]
)
def test_a_bad_row_is_refused_with_its_line(write, row):
    with pytest.raises(InputError, match="line 2"):
        read(write(f"movie,halt,adjust,delist\n{row}\n"))


def test_the_simulated_exchange_reads_as_frames_and_as_a_folder(tmp_path):
    frames = movies(films=10, upcoming=2)
    for name, frame in frames.items():
        frame.write_csv(tmp_path / f"{name}.csv")
    for data in (read(tmp_path), read(list(frames.values()))):
        assert (data.estimates.table.height, data.outcomes.table.height) == (28, 16)
        assert data.facts == ("screens",)
