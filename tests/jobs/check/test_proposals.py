from itertools import product

import polars as pl
import pytest

import voxpop as vp

RACES = pl.DataFrame(
    [
        (year, heat, f"runner {year % 3}{runner}", book, odds + shade)
        for year, heat, (runner, odds), (book, shade) in product(
            (2020, 2021, 2022),
            ("early", "late"),
            enumerate((1.8, 3.2, 5.0)),
            (("x", 0), ("y", 0.1)),
        )
    ],
    schema=["year", "heat", "horse", "bookmaker", "odds"],
    orient="row",
)
GAMES = pl.DataFrame(
    [
        (f"2024-01-0{day}", home, away, 0.3 + day / 20, (day + (home == "a")) % 2)
        for day, (home, away) in product(range(1, 7), ("ab", "cd"))
    ],
    schema=["date", "team1", "team2", "prob1", "prob1_outcome"],
    orient="row",
)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (RACES, {"question": "year+heat", "outcome": "horse"}),
        (
            GAMES,
            {"question": "date+team1+team2", "probability": "prob1", "resolution": "prob1_outcome"},
        ),
    ],
)
def test_check_proposes_options_that_read_the_file(rows, columns, tmp_path):
    rows.write_csv(tmp_path / "data.csv")
    given, kept = [note for note in vp.check(tmp_path).notes if note.kind == "advice"][-2:]
    assert given.facts["columns"] == columns
    (tmp_path / "voxpop.toml").write_text(kept.facts["line"])
    assert vp.check(tmp_path).problems.is_empty()


def test_nothing_is_proposed_for_a_file_with_no_forecasts(tmp_path):
    (tmp_path / "staff.csv").write_text("who,desk\nann,3\nbob,4\n")
    assert not any("columns" in note.facts for note in vp.check(tmp_path).notes)
