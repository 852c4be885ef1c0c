import json

import numpy as np
import polars as pl
import pytest
import scoringrules
from builders import by, crowds, day, grid, resolved, said, table, world
from hypothesis import given, settings
from scipy import stats
from scipy.special import expit
from sklearn.metrics import brier_score_loss, log_loss

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")

TIMED = "question forecaster time probability"
CLOSED = table("question outcome resolved_at", ("q", "yes", 10))


def scores(source, **options):
    return by(vp.score(source, **options).table, "forecaster", "score")


def test_brier_and_log_agree_with_scikit_learn_and_the_interval_with_scipy():
    rng, signal, happened = world(80)
    views = expit(signal + rng.normal(size=(80, 1)))
    crowd = grid(views, happened)
    assert scores(crowd, rule="log")["f0"] == pytest.approx(log_loss(happened, views[:, 0]))
    row = vp.score(crowd, rule="brier").table.row(0, named=True)
    assert row["score"] == pytest.approx(brier_score_loss(happened, views[:, 0]))
    interval = stats.ttest_1samp((views[:, 0] - happened) ** 2, 0).confidence_interval()
    # Losses have their longer tail above, so only that end is stretched.
    assert row["low"] == pytest.approx(interval.low, rel=2e-3)
    assert interval.high < row["high"] < 1.1 * interval.high


def test_rps_follows_the_declared_order():
    rows = table(
        "question forecaster outcome probability",
        ("q", "a", "low", 0.2),
        ("q", "a", "mid", 0.5),
        ("q", "a", "high", 0.3),
    )
    expected = scoringrules.rps_score(3, np.array([0.2, 0.5, 0.3])) / 2
    ordered = table("question outcome options", ("q", "high", "low|mid|high"))
    assert scores([rows, ordered], rule="rps")["a"] == pytest.approx(expected)
    with pytest.raises(vp.InputError, match="in order"):
        vp.score([rows, resolved(q="high")], rule="rps")


def test_skills_match_the_values_of_metaculus():
    assert scores([said(a=0.9), resolved(q="yes")], rule="baseline-skill")["a"] == pytest.approx(
        84.79969
    )
    board = vp.score([said(a=0.1, b=0.5, c=0.9), resolved(q="yes")], rule="peer-skill").table
    assert board["forecaster"].to_list() == ["c", "b", "a"]
    assert board["score"].to_list() == pytest.approx([139.251, 51.083, -190.333], abs=1e-3)


def test_pairwise_relative_skill_matches_scoringutils():
    crowd = [said(A=1 - 0.1**0.5, B=1 - 0.2**0.5, C=1 - 0.3**0.5), resolved(q="yes")]
    assert scores(crowd, rule="pairwise") == pytest.approx(
        {"A": 0.5503, "B": 1.1006, "C": 1.6510}, abs=1e-4
    )


def test_an_easy_question_alone_does_not_win():
    forecasts = pl.concat([said("easy", A=0.8, B=0.9), said("hard", B=0.5)])
    result = vp.score([forecasts, resolved(easy="yes", hard="yes")])
    assert result.table["forecaster"].to_list() == ["B", "A"]
    assert "Left out 1 question with no peer to compare with." in result.notes


def test_equal_losses_share_a_rank_and_do_not_differ():
    crowd = [
        pl.concat([said("q", a=0.7, b=0.7, c=0.1), said("r", a=0.2, b=0.2, c=0.9)]),
        resolved(q="yes", r="no"),
    ]
    assert vp.score(crowd).table["rank"].to_list() == [1, 1, 3]
    row = vp.compare(crowd, "a", "b").table.row(0, named=True)
    assert (row["difference"], row["p_value"]) == (0, 1)


def test_three_lucky_answers_do_not_win():
    rng, signal, happened = world(150)
    views = expit(signal + rng.normal(size=(150, 9)) * [0.1, *[1.5] * 8])
    hard = np.argsort((views.mean(axis=1) - happened) ** 2)[-40:-37]
    views[:, 8] = np.nan
    views[hard, 8] = np.where(happened[hard], 0.99, 0.01)
    board = vp.score(grid(views, happened)).table
    assert board.sort("score")["forecaster"][0] == "f8"
    assert board["forecaster"][0] == "f0"
    lucky = board.filter(forecaster="f8").row(0, named=True)
    assert lucky["rank_high"] - lucky["rank_low"] > board["rank_high"][0] - board["rank_low"][0]
    assert "f8" not in vp.score(grid(views, happened), min_questions=4).table["forecaster"]


def test_answering_late_earns_nothing():
    rows = table(TIMED, ("q", "early", 0, 0.5), ("q", "early", 9, 1.0), ("q", "late", 9, 1.0))
    board = vp.score([rows, CLOSED]).table
    assert board["score"].to_list() == [0, 0]
    assert by(board, "forecaster", "coverage") == pytest.approx({"early": 1, "late": 0.1})
    assert scores([rows, CLOSED], rule="brier", over_time=True) == pytest.approx(
        {"early": 0.225, "late": 0}
    )


@settings(max_examples=8)
@given(crowds())
def test_the_sweep_equals_scoring_every_day(crowd):
    forecasts, outcomes = crowd
    won = outcomes.select("question", "outcome", won=1.0)
    losses = (
        forecasts.join(won, ["question", "outcome"], "left")
        .group_by("question", "forecaster", "time")
        .agg(loss=((pl.col("probability") - pl.col("won").fill_null(0)) ** 2).sum() / 2)
    )
    gap = pl.col("loss") - (pl.sum("loss") - pl.col("loss")) / (pl.len() - 1)
    daily = (
        losses.join(pl.DataFrame({"day": [day(n) for n in range(70)]}), how="cross")
        .join(outcomes.unique("question"), "question")
        .filter(pl.col("day").is_between("time", "resolved_at", closed="left"))
        .filter(pl.col("time") == pl.max("time").over("question", "forecaster", "day"))
        .with_columns(gap=gap.over("question", "day"))
        .filter(pl.len().over("question", "day") > 1)
        .group_by("forecaster", "question")
        .agg(pl.mean("gap"))
        .sort("forecaster", "question")
    )
    swept = vp.score(crowd, per_question=True).table
    assert swept["score"].to_numpy() == pytest.approx(daily["gap"].to_numpy(), abs=1e-12)


def test_lead_scores_the_forecast_that_stood_then():
    rows = table(
        TIMED, ("q", "a", 0, 0.6), ("q", "a", 8, 0.9), ("q", "a", 10, 1.0), ("r", "a", 9, 0.5)
    )
    ended = table("question outcome resolved_at", ("q", "yes", 10), ("r", "yes", 10))
    result = vp.score([rows, ended], rule="brier", lead="5d")
    assert result.table["score"][0] == pytest.approx(0.16)
    assert "Left out 1 question with no forecast by --lead." in result.notes
    assert "Left out 1 row made at or after the close." in result.notes


def test_void_and_fractional_questions_are_noted_and_not_scored():
    forecasts = pl.concat(said(question, a=0.8) for question in "xyz")
    ended = table(
        "question outcome share", ("x", "yes", None), ("y", "void", None), ("z", "yes", 0.25)
    )
    result = vp.score([forecasts, ended], rule="brier")
    assert result.table.select("score", "questions").row(0) == (pytest.approx(0.04), 1)
    assert sum('"y"' in note or '"z"' in note for note in result.notes) == 2


def test_zero_on_what_happened_is_infinite_named_and_valid_json(tmp_path):
    crowd = [said(a=0.0, b=1e-20, c=1.0), resolved(q="yes")]
    result = vp.score(crowd, rule="log")
    assert by(result.table, "forecaster", "score") == {
        "a": np.inf,
        "b": pytest.approx(46.05, abs=0.01),
        "c": 0,
    }
    assert any('"q"' in note and "infinite" in note for note in result.notes)
    result.save(tmp_path / "board.json")
    assert (
        json.loads((tmp_path / "board.json").read_text(), parse_constant=pytest.fail)[2]["score"]
        == "Infinity"
    )
    assert scores(crowd, rule="log", clip=0.01)["a"] == pytest.approx(-np.log(0.01))
    with pytest.raises(vp.InputError, match="--clip"):
        vp.score(crowd, rule="peer-skill")


def test_a_rescaled_forecast_is_scored():
    rows = table("question forecaster outcome probability", *(("q", "a", o, 0.333) for o in "xyz"))
    assert vp.check([rows, resolved(q="x")]).problems.is_empty()
    assert scores([rows, resolved(q="x")], rule="brier")["a"] == pytest.approx(1 / 3)


def test_a_winner_nobody_forecast_had_probability_zero():
    rows = [(q, "a", o, 0.5) for q in "qr" for o in "xy"]
    crowd = [table("question forecaster outcome probability", *rows), resolved(q="z", r="x")]
    assert vp.score(crowd, rule="brier", per_question=True).table["score"].to_list() == [0.75, 0.25]


def test_weights_and_groups():
    forecasts = pl.concat(said(f"q{n}", a=p) for n, p in enumerate([0.9, 0.9, 0.5, 0.5, 0.2, 0.2]))
    ended = pl.DataFrame({"question": [f"q{n}" for n in range(6)], "outcome": "yes"})
    weighted = ended.with_columns(weight=pl.Series([4.0, 4, 1, 1, 5, 5]))
    assert scores([forecasts, weighted], rule="brier")["a"] == pytest.approx(
        (8 * 0.01 + 2 * 0.25 + 10 * 0.64) / 20
    )
    grouped = ended.with_columns(group=pl.Series(list("xxyyzz")))
    apart, together = (
        vp.score([forecasts, o], rule="brier").table["high"][0] for o in (ended, grouped)
    )
    assert together > apart + 0.1


def test_wis_finds_the_interval():
    rows = table(
        "question forecaster quantile value",
        ("q", "a", 1 - 0.85, 4),
        ("q", "a", 0.5, 6),
        ("q", "a", 0.85, 9),
    )
    board = vp.score([rows, table("question value", ("q", 10))], rule="wis").table
    assert board.select("score", "coverage_70").row(0) == pytest.approx((2.5, 0))
    assert "coverage_90" not in board.columns


def test_one_belief_scores_the_same_at_any_levels():
    levels = {"a": (0.01, 0.5, 0.99), "b": (0.25, 0.5, 0.75)}
    rows = [("q", name, p, stats.norm.ppf(p, 10, 10)) for name in levels for p in levels[name]]
    crowd = [table("question forecaster quantile value", *rows), table("question value", ("q", 14))]
    assert scores(crowd) == pytest.approx({"a": 0, "b": 0})


def test_by_gives_a_board_for_each_value():
    forecasts = pl.concat([said("q", a=0.9, b=0.1), said("r", a=0.1, b=0.9)])
    ended = table("question outcome topic", ("q", "yes", "sport"), ("r", "yes", "money"))
    board = vp.score([forecasts, ended], by="topic").table
    assert board.filter(rank=1).select("topic", "forecaster").rows() == [
        ("money", "b"),
        ("sport", "a"),
    ]


def test_tied_forecasters_share_their_rank_interval():
    _, signal, happened = world(24)
    board = vp.score(grid(np.tile(expit(signal), 6), happened)).table
    assert board.select("rank", "rank_low", "rank_high").unique().rows() == [(1, 1, 6)]


def test_leaving_out_levels_does_not_lower_wis():
    full = [(0.05, 2), (0.25, 4), (0.5, 6), (0.75, 8), (0.95, 10)]
    given = {"full": full, "tails": full[::4], "ends": full[::4]}
    rows = [("q", name, *cell) for name, cells in given.items() for cell in cells]
    crowd = [table("question forecaster quantile value", *rows), table("question value", ("q", 9))]
    # The pinball losses at the tails are 7 × 0.05 and 1 × 0.05.
    assert scores(crowd, rule="wis") == pytest.approx(dict.fromkeys(given, 0.4))
    differences = vp.compare(crowd, "full", rule="wis").table["difference"]
    assert differences.to_list() == pytest.approx([0, 0, 0])


def test_a_lone_forecasters_quantiles_are_scored_whole():
    said = {"question": "q", "forecaster": "a", "quantile": [0.25, 0.5, 0.75], "value": [6, 6, 7]}
    result = vp.score(pl.DataFrame(said), outcomes=pl.DataFrame({"question": "q", "value": [10]}))
    # Twice the mean of the pinball losses 1, 2 and 2.25.
    assert result.table["score"].item() == pytest.approx(3.5)
