import zipfile

import numpy as np
import polars as pl
import pytest

import voxpop as vp

RANGE = np.geomspace(1, 100, 201).tolist()
QUESTIONS = f"""\
Question ID,Question Title,Post ID,Question Type,MC Options (All),Continuous Range,\
Scheduled Close Time,Actual Close Time,Resolution,Resolution Known Time
1,Rain?,9,binary,,,2024-02-01 00:00:00+00:00,,yes,2024-02-02 00:00:00+00:00
2,Who?,9,multiple_choice,"['A, Jr', ""O'B"", 'C']",,2024-02-01 00:00:00+00:00,,O'B,2024-02-02
3,How far?,8,numeric,,"{RANGE}",2024-02-01 00:00:00+00:00,,12.5,2024-02-02
4,When?,7,date,,"['2024-01-01', '2025-01-01']",2024-02-01 00:00:00+00:00,,,
5,Snow?,6,binary,,,2024-02-01 00:00:00+00:00,,annulled,2024-02-02 00:00:00+00:00
"""
FORECASTS = f"""\
Question ID,Forecaster ID,Forecaster Username,Start Time,End Time,Forecaster Count,\
Probability Yes,Probability Yes Per Category,Continuous CDF
1,1,ann,2024-01-01 00:00:00.5+00:00,2024-01-02 00:00:00+00:00,,0.6,,
1,1,ann,2024-01-02 00:00:00+00:00,,,0.8,,
1,2,bo,2024-01-01 00:00:00+00:00,2024-01-05 00:00:00+00:00,,0.2,,
1,,recency_weighted,2024-01-01 00:00:00+00:00,,2,0.99,,
2,1,ann,2024-01-01 00:00:00+00:00,,,,"[0.25, 0.75, None]",
3,1,ann,2024-01-01 00:00:00+00:00,,,,,"{np.linspace(0.04, 0.96, 201).tolist()}"
4,1,ann,2024-01-01 00:00:00+00:00,,,,,"[0.0, 1.0]"
"""


@pytest.fixture
def export(tmp_path):
    def save(forecasts=FORECASTS):
        with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
            archive.writestr("README.md", "# Data")
            archive.writestr("question_data.csv", QUESTIONS)
            archive.writestr("forecast_data.csv", forecasts)
            archive.writestr("score_data.csv", "Question ID,User ID,Score Type,Score,Coverage\n")
            factors = "Key Factor ID,Comment ID,Question ID,Type,Created At,Author ID\n"
            archive.writestr("key_factor_data.csv", factors + "1,2,1,driver,2024-01-01,1\n")
            links = "Link ID,Question 1 ID,Question 2 ID,Link Type,Created At\n"
            archive.writestr("question_link_data.csv", links + "1,1,2,causal,2024-01-01\n")
        return tmp_path / "export.zip"

    return save


def test_people_are_forecasters_and_aggregates_are_not(export):
    data = vp.read(export())
    assert data.forecasts.table.select("forecaster", "outcome", "probability").rows() == [
        *[("ann", "yes", 0.6), ("ann", "yes", 0.8), ("bo", "yes", 0.2)],
        *[("ann", "A, Jr", 0.25), ("ann", "O'B", 0.75)],
    ]
    ended = data.outcomes.table.sort("question").select("outcome", "value")
    assert ended.rows() == [("yes", None), ("O'B", None), (None, 12.5), ("void", None)]
    for words in ("1 row of the site's own aggregates", "1 row on dates"):
        assert words in " ".join(data.notes)
    assert not [note for note in data.notes if note.kind == "skipped file"]


def test_a_cdf_gives_the_quantiles_within_its_range(export):
    table = vp.read(export()).estimates.table
    levels = table["quantile"].to_numpy()
    assert levels.tolist() == [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
    assert table["value"].to_numpy() == pytest.approx(100 ** ((levels - 0.04) / 0.92), rel=1e-3)


@pytest.mark.parametrize(("day", "pooled"), [("01 12:00", 0.4), ("03", 0.5), ("06", 0.8)])
def test_a_forecast_leaves_the_pool_at_its_end_time(export, day, pooled):
    table = vp.forecast(export(), method="mean", as_of=f"2024-01-{day}").table
    assert table.filter(pl.col("outcome") == "yes")["probability"][0] == pytest.approx(pooled)


def test_every_verb_takes_an_export(export):
    assert vp.check(export()).problems.is_empty()
    assert vp.score(export(), rule="mae", numbers=True).table["score"][0] == pytest.approx(2.5)
    assert "mean" in vp.backtest(export(), methods=["mean"]).table["method"]
    assert vp.report(export()).describe()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", None]", "]", "as many options"),
        ("[0.04,", "[x,", "rising"),
        ("0.6,", "6,", "probability"),
    ],
)
def test_damage_is_named(export, old, new, message):
    with pytest.raises(vp.InputError, match=message):
        vp.read(export(FORECASTS.replace(old, new, 1)))
