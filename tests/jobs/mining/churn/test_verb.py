import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import voxpop as vp
from voxpop.errors import InputError
from voxpop.jobs.mining import parts
from voxpop.jobs.mining.churn import training
from voxpop.samples.telemetry import play

pytestmark = pytest.mark.usefixtures("flags")

AS_OF = datetime(2022, 2, 20, tzinfo=UTC)
WEEK = {"as_of": AS_OF, "horizon": "7d"}
MODELS = Path(__file__).parents[3] / "models"
time = pl.col("time")
SPEND = pl.col("value").filter(pl.col("event") == "purchase").sum()


@pytest.fixture(scope="module")
def game():
    return play(500, 60)["events"]


@pytest.fixture(scope="module")
def small():
    """Too few players for trees, so that it is quick."""
    return play(55, 60, seed=2)["events"]


@pytest.fixture(scope="module")
def churned(game, tmp_path_factory):
    file = tmp_path_factory.mktemp("models") / "churn.json"
    return vp.mine.churn(game, save_model=file, **WEEK), file


def what_followed(result, events, outcome, as_of=AS_OF, days=7):
    coming = events.filter(time >= as_of, time < as_of + timedelta(days))
    truth = coming.group_by("player").agg(truth=outcome)
    return result.table.join(truth, "player", "left").fill_null(0)


def said(result, words):
    return any(words in note for note in result.notes)


def test_churn_is_given_for_the_active_and_comes_true(game, churned):
    result = churned[0]
    active = game.filter(time >= AS_OF - timedelta(7), time < AS_OF)["player"]
    assert set(result.table["player"]) == set(active)
    rows = what_followed(result, game, pl.len())
    assert roc_auc_score(rows["truth"] == 0, rows["probability"]) > 0.82
    assert rows["probability"].mean() == pytest.approx((rows["truth"] == 0).mean(), abs=0.08)
    auc = result.validation.row(0, named=True)
    assert 0.6 < auc["baseline"] < auc["model"] < auc["model_high"]
    assert result.reasons["share"].sum() == pytest.approx(1)
    assert "(typically " in rows["reason"][0]
    assert "recency alone" in result.html()


def test_the_test_is_what_the_model_of_a_horizon_earlier_scored(small):
    events, earlier = small.drop("level"), AS_OF - timedelta(7)
    then = vp.mine.churn(events, as_of=earlier, horizon="7d")
    rows = what_followed(then, events, pl.len(), earlier)
    result = vp.mine.churn(events, **WEEK)
    assert result.buckets["count"].sum() == len(rows)
    brier = ((rows["probability"] - (rows["truth"] == 0)) ** 2).mean()
    assert result.validation.filter(measure="brier")["model"].item() == pytest.approx(brier, 0.05)


@settings(max_examples=4)
@given(st.integers(30, 55), st.integers(0, 99), st.sampled_from(["churn", "convert", "value"]))
def test_neither_later_events_nor_row_order_change_a_prediction(small, day, seed, verb):
    as_of = datetime(2022, 1, 1, tzinfo=UTC) + timedelta(day, hours=seed % 24)
    past = small.filter(time < as_of)
    later = past.sample(500, seed=seed).with_columns(
        time=as_of + pl.duration(hours=pl.int_range(500)),
        event=pl.lit("new"),
        country=pl.lit("XX"),
    )
    both = pl.concat([small, later]).sample(fraction=1, shuffle=True, seed=seed)
    found, expected = (getattr(vp.mine, verb)(e, as_of=as_of, horizon="7d") for e in (both, past))
    assert_frame_equal(found.table, expected.table, check_exact=True)


def test_a_sampled_log_done_in_parts_gives_the_same_predictions(small, monkeypatch):
    monkeypatch.setattr(training, "MOST_ROWS", 300)
    whole = vp.mine.churn(small, **WEEK)
    monkeypatch.setattr(parts, "PART_ROWS", 2000)
    assert said(whole, "sampled")
    assert_frame_equal(vp.mine.churn(small, **WEEK).table, whole.table, check_exact=True)


def test_silence_after_the_logs_end_is_not_churn(small):
    late = vp.mine.churn(small, as_of="2022-06-01", horizon="7d")
    assert said(late, "The log ends at 2022-03-01")
    assert_frame_equal(late.table, vp.mine.churn(small, horizon="7d").table)


def test_columns_that_may_have_been_filled_in_later_are_used_only_if_named(small):
    totals = small.group_by("player").agg(last_day=time.max().dt.ordinal_day())
    plain = vp.mine.churn(small, **WEEK)
    for source in ([small, totals], small.join(totals, "player")):
        result = vp.mine.churn(source, **WEEK)
        assert_frame_equal(result.table, plain.table)
        assert said(result, '"last_day"')
        named = vp.mine.churn(source, traits="last_day,country", **WEEK).reasons["feature"]
        assert "last_day" in named[0]
        assert named.str.starts_with("country is US").any()


def test_purchases_and_spend_are_predicted(game):
    rows = what_followed(vp.mine.convert(game, **WEEK), game, SPEND)
    assert roc_auc_score(rows["truth"] > 0, rows["probability"]) > 0.8
    result = vp.mine.value(game, **WEEK)
    rows = what_followed(result, game, SPEND)
    assert rows["value"].sum() == pytest.approx(rows["truth"].sum(), rel=0.3)
    assert rows.select(pl.corr("value", "truth")).item() > 0.5
    assert "the last period repeated" in result.html()


def test_first_conversions_leave_out_those_who_have_converted(small):
    result = vp.mine.convert(small, event="Trade", first=True, **WEEK)
    traded = small.filter(time < AS_OF, event="trade")["player"]
    active = small.filter(time >= AS_OF - timedelta(7), time < AS_OF)["player"]
    assert set(result.table["player"]) == set(active) - set(traded)


@pytest.mark.parametrize(
    ("options", "each_week"),
    [({"measure": "hours"}, 7 / 60), ({"measure": "events"}, 14), ({}, -28)],
)
def test_steady_players_are_expected_to_carry_on(options, each_week):
    rows = [
        (f"p{size}", AS_OF - timedelta(day, minutes=60 - step * size), "bet", -2.0 * size)
        for size in range(1, 21)
        for day in range(40)
        for step in (0, 1)
        for _ in range(size if options.get("measure") == "events" else 1)
    ]
    events = pl.DataFrame(rows, ["player", "time", "event", "value"], orient="row")
    found = vp.mine.value(events, **WEEK, **options).table.filter(player="p10")["value"].item()
    assert found == pytest.approx(10 * each_week, rel=0.1)


def test_the_svm_predicts_churn(small):
    result = vp.mine.churn(small, method="svm", **WEEK)
    rows = what_followed(result, small, pl.len())
    assert roc_auc_score(rows["truth"] == 0, rows["probability"]) > 0.65


def test_a_short_log_is_predicted_but_said_to_be_untested(game):
    result = vp.mine.churn(game, as_of="2022-01-15", horizon="7d")
    assert said(result, "untested")
    assert list(result.parts) == ["reasons"]


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        ("churn", {"horizon": "50d"}, "too little to learn.*--horizon 23d"),
        ("churn", {"horizon": "0"}, "horizon is zero"),
        ("churn", {"where": "player < 'p05'"}, "learning takes 10"),
        ("churn", {"traits": "age"}, 'names "age"'),
        ("churn", {"method": "svm", "save_model": "svm.json"}, "can be saved"),
        ("convert", {"event": "buy"}, 'no event "buy"'),
        ("convert", {"where": "event != 'purchase'"}, "named like a purchase"),
        ("value", {"event": "chat", "measure": "value"}, "no values"),
    ],
)
def test_what_cannot_be_learned_is_refused(small, verb, options, message):
    with pytest.raises(InputError, match=message):
        getattr(vp.mine, verb)(small, **options)


def test_a_log_in_which_nobody_leaves_is_refused():
    rows = [(f"p{i}", AS_OF + timedelta(day)) for i in range(20) for day in range(60)]
    with pytest.raises(InputError, match="Every active player came back"):
        vp.mine.churn(pl.DataFrame(rows, ["player", "time"], orient="row"))


def test_a_saved_model_predicts_as_it_did(game, churned):
    result, file = churned
    again = vp.mine.churn(game, model=file, as_of=AS_OF)
    assert_frame_equal(again.table, result.table, check_exact=True)
    with pytest.raises(InputError, match="knows what came after"):
        vp.mine.churn(game, model=file, as_of="2022-02-10")
    with pytest.raises(InputError, match="settings are fixed"):
        vp.mine.value(game, model=file)
    with pytest.raises(InputError, match='needs "level"'):
        vp.mine.churn(game.drop("level"), model=file)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved.update(format_version=2), "Upgrade"),
        (lambda saved: saved.update(format="voxpop-model"), "not a model of churn"),
        (lambda saved: saved["plan"]["kinds"].pop(), "damaged"),
        (lambda saved: saved["learner"]["model"]["forest"]["splits"][0].reverse(), "damaged"),
        (lambda saved: saved["learner"]["model"]["curves"]["curves"][0][1].pop(), "damaged"),
        (lambda saved: saved["learner"]["model"]["forest"].update(values=None), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(small, churned, tmp_path, damage, message):
    saved = json.loads(churned[1].read_text())
    saved["learner"]["model"]["forest"]["splits"][0][0] = 0
    damage(saved)
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match=message):
        vp.mine.churn(small, model=tmp_path / "model.json")


@pytest.mark.parametrize(
    ("verb", "expected"),
    [("churn", [0.012418, 0.345499, 0.050829]), ("value", [39.0435, 5.38089, 28.8074])],
)
def test_models_of_format_1_still_predict_the_same(verb, expected):
    rows = [
        (f"p{pace}", AS_OF - timedelta(hours=hours), ["chat", "purchase"][hours % 2], 5.0, 3, "DE")
        for pace in (1, 7, 41)
        for hours in range(pace, 600, 3 * pace)
    ]
    names = ["player", "time", "event", "value", "level", "country"]
    events = pl.DataFrame(rows, names, orient="row")
    result = getattr(vp.mine, verb)(events, model=MODELS / f"v1-{verb}.json")
    assert result.table.sort("player")[:, 1].to_list() == pytest.approx(expected, rel=1e-4)


def test_dodge_the_mud_churn_is_foreseen_and_calibrated(real_data):
    file, as_of = real_data / "dodge-the-mud" / "events.csv", datetime(2015, 6, 1)
    result = vp.mine.churn(file, as_of=as_of)
    rows = what_followed(result, pl.read_csv(file, try_parse_dates=True), pl.len(), as_of, 14)
    assert roc_auc_score(rows["truth"] == 0, rows["probability"]) >= 0.82
    assert rows["probability"].mean() == pytest.approx((rows["truth"] == 0).mean(), abs=0.02)


def test_an_outage_is_not_taken_for_churn(small):
    broken = small.filter(~time.dt.ordinal_day().is_between(25, 38))
    result, whole = (vp.mine.churn(events, horizon="7d") for events in (broken, small))
    assert said(result, "Nobody has an event from")
    found, expected = (r.table["probability"].mean() for r in (result, whole))
    assert found == pytest.approx(expected, abs=0.1)


def test_with_no_purchase_the_values_of_all_events_are_added_up(small):
    result = vp.mine.value(small, where="event != 'purchase'", **WEEK)
    assert said(result, "expected value of all events")
    assert said(result, "differ in unit")


def test_a_date_stands_for_its_whole_day(small):
    dated = small.with_columns(time.dt.date())
    result = vp.mine.churn(dated, **WEEK)
    assert said(result, "as of 2022-02-20,")
    assert not said(result, "The log ends")
    cut = vp.mine.churn(dated.filter(time < AS_OF.date()), horizon="7d")
    assert_frame_equal(result.table, cut.table)
