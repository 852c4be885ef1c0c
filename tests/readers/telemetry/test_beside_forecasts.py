"""Events and players, alone and beside other tables."""

import pytest

import voxpop as vp
from voxpop import InputError

pytestmark = pytest.mark.usefixtures("flags")

EVENTS = "player,time,event,value\n07,2024-01-06 10:00,play,3\n07,2024-01-07 10:00,quit,\n"
PLAYERS = "user_id,country\n07,NO\n8,SE\n"
FORECASTS = "question,forecaster,probability\nq,07,0.7\n"


def test_events_and_players_are_read_and_read_again(write, tmp_path):
    write(EVENTS, "events.csv"), write(PLAYERS, "players.csv")
    first = vp.read(tmp_path)
    for data in (first, vp.read([first, write(FORECASTS)])):
        assert data.events.table["player", "event", "value"].rows() == [
            ("07", "play", 3),
            ("07", "quit", None),
        ]
        assert data.players.rows() == [("07", "NO"), ("8", "SE")]
        assert data.estimates is data.streams is None


@pytest.mark.parametrize("events", [EVENTS, EVENTS + "8,soon,play,1\n"])
def test_events_in_a_folder_leave_the_forecasts_alone(write, tmp_path, events):
    alone = vp.forecast(write(FORECASTS)).table
    write(events, "events.csv"), write(PLAYERS, "a.csv"), write("player,country\n07,DK\n", "b.csv")
    assert vp.forecast(tmp_path).table.equals(alone)


def test_a_fault_in_named_events_is_an_error(write):
    with pytest.raises(InputError, match=r'line 4.*"soon" is not a date'):
        vp.read(write(EVENTS + "8,soon,play,1\n"))


@pytest.mark.parametrize("text", [EVENTS, PLAYERS])
def test_forecasting_from_them_points_to_mining(write, text):
    with pytest.raises(InputError, match="voxpop mine"):
        vp.forecast(write(text))


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        ("question,user,time,belief\nq,a,2024-01-06,.5\nr,a,2024-01-06,.5\n", "probability"),
        ("item,user,time,prob\nq,a,2024-01-06,.5\nr,a,2024-01-06,.5\n", "question"),
    ],
)
def test_forecasts_with_a_misnamed_column_are_not_events(write, text, lacking):
    with pytest.raises(InputError, match=f"--column {lacking}="):
        vp.read(write(text))
