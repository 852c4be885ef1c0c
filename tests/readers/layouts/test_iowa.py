from datetime import UTC, datetime

import pytest

from voxpop.readers import read
from voxpop.tables import InputError

HISTORY = """Date,   Contract,   Units,   $Volume,   LowPrice,   HighPrice,   AvgPrice,   LastPrice
11/1/2004,   Up,"1,200","1,020.5",0.5,0.7,0.6,0.6
11/1/2004,   Down,9,3.6,0.4,0.4,0.4,0.4
11/2/2004,   Up,5,3.5,0.7,0.7,0.7,0.7
11/2/2004,   Down,0,0,0,0,,0.4
"""


def test_prices_are_dated_at_the_end_of_the_days_on_which_they_traded(write):
    data = read(write(HISTORY, "RATE04.csv"))
    first, second = (datetime(2004, 11, day, 5, 59, 59, 999999, UTC) for day in (2, 3))
    assert data.prices.table.rows() == [
        ("RATE04", "market", first, "Up", 0.6, "1"),
        ("RATE04", "market", first, "Down", 0.4, "1"),
        ("RATE04", "market", second, "Up", 0.7, "1"),
    ]
    assert "1 row with no trade" in data.notes[0]


@pytest.mark.parametrize(
    "ending",
    [
        "11/3/2004,Up,0,0,0,0,,1\n11/3/2004,Down,0,0,0,0,,0\n",
        "11/3/2004,Up,50,50,1,1,1,1\n11/3/2004,Down,50,0,0,0,0,0\n",
        "11/3/2004,Up,4,2,0.5,0.5,0.5,0.52\n",
    ],
)
def test_the_liquidation_is_no_forecast(write, ending):
    assert read(write(HISTORY + ending)).prices.table["price"].to_list() == [0.6, 0.4, 0.7]


@pytest.mark.parametrize(
    ("name", "up", "down"),
    [
        ("a.csv", "DEM08_VS", "REP08_VS"),
        ("a.csv", "DemVS", "RepVS"),
        ("a.csv", "udem16_vs", "urep16_vs"),
        ("Pres04_VS.csv", "KERR", "BU|KERR"),
    ],
)
def test_vote_share_contracts_estimate_a_number(write, name, up, down):
    data = read(write(HISTORY.replace("Up", up).replace("Down", down), name))
    assert data.prices is None
    expected = [(up, 0.6), (down, 0.4), (up, 0.7)]
    assert data.estimates.table["question", "value"].rows() == expected


def test_other_contracts_stay_chances(write):
    data = read(write(HISTORY.replace("Up", "CAVS"), "cavs_vs_bulls.csv"))
    assert data.estimates is None
    data = read(write(HISTORY.replace("Up", "DEM_VS").replace("Down", "DEM_WTA"), "a_VS.csv"))
    assert data.prices.table["outcome"].to_list() == ["DEM_WTA"]


def test_a_price_in_cents_is_refused(write):
    with pytest.raises(InputError, match='line 6, column "LastPrice"'):
        read(write(HISTORY + "11/3/2004,Up,1,1,1,1,1,70\n"))
