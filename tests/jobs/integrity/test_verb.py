from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from honest import like_minds, random_traders
from manipulation import VENUES, Plot, colluding, copycats, exchange, survey

import voxpop as vp
from voxpop.jobs.integrity.verb import integrity

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def kinds(rows, outcomes=None, **options):
    table = integrity(rows, outcomes=outcomes, **options).table
    return dict(table.select("forecaster", "kind").rows())


def market(venue, **settings):
    return Plot(*exchange(20, 300, 300, venue=venue, seed=7).values(), venue, seed=7, **settings)


@pytest.fixture(scope="module")
def crowd():
    return tuple(survey(60, 100, seed=7).values())


def against(outcomes):
    return outcomes.select("question", pl.col("outcome").replace({"yes": "no", "no": "yes"}))


@pytest.mark.parametrize("venue", VENUES)
def test_planted_schemes_are_found_and_named_among_honest_traders(venue):
    plot = market(venue, rounds=12)
    planted = {
        "self-trading": plot.wash(1),
        "wash pair": plot.wash(2),
        "wash ring": plot.wash(5),
        "passing money": plot.transfer(),
        "pushing the close": plot.push(4, held=True),
    }
    result = integrity(plot.log(), outcomes=plot.outcomes)
    for kind, names in planted.items():
        assert set(names) <= set(result.leads.filter(kind=kind)["forecaster"]), kind
    honest = set(result.table["forecaster"]) - set(plot.accounts)
    assert len(honest) <= 3 and all(name.startswith("sim-") for name in honest)
    assert result.table.columns == ["forecaster", "score", "reason", "kind", "linked"]
    assert result.table["score"].is_sorted(descending=True)
    assert result.table["forecaster"].is_unique().all()


@pytest.mark.parametrize("venue", VENUES)
def test_makers_whales_scalpers_and_the_informed_are_left_alone(venue):
    plot = market(venue)
    assert kinds(plot.trades, plot.outcomes) == {}


def test_a_reason_gives_the_count_the_partner_the_question_and_the_time():
    rows = [
        ("q1", "ann", NOON + timedelta(minutes=5 * n), "yes", 50.0 * (-1) ** n, 0.5, "bob")
        for n in range(10)
    ]
    names = ["question", "forecaster", "time", "outcome", "shares", "price", "counterparty"]
    log = pl.concat([market("named").trades.select(names), pl.DataFrame(rows, names, orient="row")])
    ann = integrity(log).table.filter(forecaster="ann").row(0, named=True)
    assert ann["linked"] == "bob" and ann["reason"].startswith("May be wash trading")
    for fact in ('10 trades against "bob"', '"q1"', "2024-05-01 12:00 to 12:45", "500 shares"):
        assert fact in ann["reason"]


def test_the_loser_of_passed_money_is_told_from_the_winner():
    plot = market("named")
    loser, winner = plot.transfer()
    reasons = dict(integrity(plot.log()).table.select("forecaster", "reason").rows())
    assert "passing money" in reasons[loser] and "receiving money" in reasons[winner]


def test_a_push_that_the_outcomes_bear_out_is_informed_trading():
    plot = market("automated", cover=0)
    (name,) = plot.push(3)
    pushed = pl.DataFrame(
        [(deal[0], "yes" if deal[3] > 0 else "no") for deal in plot.deals[::3]],
        ["question", "outcome"],
        orient="row",
    )
    assert name not in kinds(plot.log(), pushed)
    assert kinds(plot.log(), against(pushed))[name] == "pushing the close"


@pytest.mark.parametrize("rows", [1, 2, 40])
@pytest.mark.parametrize("venue", VENUES)
def test_a_tiny_log_flags_nobody(venue, rows):
    result = integrity(market(venue).trades.head(rows))
    assert result.table.is_empty() and "Nothing stands out" in result.notes[-1]


def test_trades_with_no_trader_are_refused():
    with pytest.raises(vp.InputError, match="named accounts"):
        integrity(market("automated").trades.drop("forecaster"))


@pytest.mark.parametrize(("noise", "part"), [(0, 1), (0.015, 1), (0, 0.7)])
def test_the_follower_is_flagged_and_not_the_one_it_copies(crowd, noise, part):
    forecasts, outcomes = crowd
    added = copycats(forecasts, ["sim-3", "sim-8"], noise, part)
    found = kinds(pl.concat([forecasts, added]), outcomes)
    assert found == {"planted-sim-3": "copy", "planted-sim-8": "copy"}


def test_without_times_both_twins_are_flagged_in_any_row_order(crowd):
    rows = pl.concat([crowd[0], copycats(crowd[0], ["sim-3"], 0, 1)]).drop("time")
    table = integrity(rows).table
    assert table.select("forecaster", "linked").rows() == [
        ("planted-sim-3", "sim-3"),
        ("sim-3", "planted-sim-3"),
    ]
    assert table.equals(integrity(rows.sample(fraction=1, shuffle=True, seed=1)).table)


def test_copies_are_found_where_not_all_pairs_can_be_compared(crowd, monkeypatch):
    monkeypatch.setattr("voxpop.jobs.integrity.copying.MOST_STEPS", 1000)
    rows = pl.concat([crowd[0], copycats(crowd[0], ["sim-3"], 0.01, 1)])
    assert kinds(rows) == {"planted-sim-3": "copy"}


def test_people_who_always_hedge_or_always_commit_are_not_copies(crowd):
    forecasts, outcomes = crowd
    p, who = pl.col("probability"), pl.col("forecaster")
    bold = pl.when(p > 0.5).then(0.99).otherwise(0.01)
    styled = pl.when(who.str.ends_with("1")).then(0.5).when(who.str.ends_with("2")).then(bold)
    assert kinds(forecasts.with_columns(probability=styled.otherwise(p)), outcomes) == {}


def test_a_camp_holds_no_duplicates_but_a_copy_within_it_is_found():
    forecasts, outcomes = like_minds("several leans", np.random.default_rng(0))
    added = copycats(forecasts, ["sim-007"], 0.01, 1)
    leads = integrity(pl.concat([forecasts, added]), outcomes=outcomes).leads
    assert set(leads.filter(kind="duplicate")["forecaster"]) == {"sim-007", "planted-sim-007"}


def test_a_lean_that_shades_into_the_crowd_is_no_bloc():
    assert kinds(*like_minds("leans of varying strength", np.random.default_rng(0))) == {}


@pytest.mark.parametrize(("noise", "accounts"), [(0.01, 5), (0, 20)])
def test_copies_of_one_account_do_not_pass_for_like_minds(noise, accounts):
    forecasts, outcomes = survey(seed=1).values()
    farm = pl.concat(
        copycats(forecasts, ["sim-1"], noise, 1, n).with_columns(pl.col("forecaster") + f"-{n}")
        for n in range(accounts)
    )
    assert set(kinds(pl.concat([forecasts, farm]), outcomes)) == set(farm["forecaster"])


def test_a_pusher_stands_out_where_many_trade_large_at_the_close():
    trades, outcomes = random_traders("large trades at the close", np.random.default_rng(0))
    plot = Plot(trades, outcomes, "automated")
    (name,) = plot.push(8, 0.3)
    table = integrity(plot.log(), outcomes=outcomes).table
    assert table["forecaster", "kind"].row(0) == (name, "pushing the close")


def test_excluding_a_bloc_restores_the_pool(crowd):
    forecasts, outcomes = crowd
    members = [f"sim-{n}" for n in range(10)]
    rows = colluding(forecasts, against(outcomes), members)
    flags = integrity(rows, outcomes=outcomes)
    assert set(flags.leads.filter(kind="bloc")["forecaster"]) == set(members)
    assert set(kinds(rows)) == set(members)

    def brier(rows, **options):
        return vp.backtest(rows, outcomes=outcomes, methods=["mean"], **options).table["brier"][0]

    assert brier(rows, exclude=flags.table) == pytest.approx(brier(forecasts), rel=0.05)
    assert brier(rows) > 1.05 * brier(forecasts)


def test_a_group_that_is_right_against_the_crowd_is_no_bloc(crowd):
    forecasts, outcomes = crowd
    rows = colluding(forecasts, outcomes, [f"sim-{n}" for n in range(10)], answer=0.8, noise=0.8)
    assert "bloc" not in kinds(rows, outcomes).values()


def test_estimates_of_any_scale_show_copies_and_blocs():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(50, 30)) * rng.lognormal(0, 0.4, (50, 1))
    errors[1] = errors[0] + rng.normal(0, 0.03, 30)
    errors[2:7] = rng.choice([-5, 5], 30) + rng.normal(0, 1, (5, 30))
    values = (10 + errors) * 10.0 ** rng.integers(-2, 6, 30)
    who, question = np.indices(values.shape).reshape(2, -1).astype(str)
    rows = pl.DataFrame({"question": question, "forecaster": who, "value": values.ravel()})
    assert set(kinds(rows)) == set("0123456")


def test_ballots_show_copies_and_blocs():
    rng = np.random.default_rng(0)
    liking = np.linspace(3, 0, 20) + rng.gumbel(size=(60, 8, 20))
    liking[1] = liking[0]
    liking[2:8, :, -3:] += 10
    picks = np.argsort(-liking)[..., :6]
    who, question, rank = np.indices(picks.shape).reshape(3, -1)
    names = {"question": question, "forecaster": who, "outcome": picks.ravel()}
    rows = pl.DataFrame(names).cast(pl.String).with_columns(rank=rank + 1)
    assert set(kinds(rows)) == set("01234567")


def test_a_name_stays_text_on_the_page(crowd):
    rows = crowd[0].with_columns(pl.col("forecaster").replace("sim-3", "<b>x</b>"))
    page = integrity(pl.concat([rows, copycats(rows, ["<b>x</b>"], 0, 1)])).html()
    assert "&lt;b&gt;x" in page and "<b>x" not in page


@pytest.mark.parametrize(
    ("name", "accounts"),
    [("polymarket-2022", 2400), ("replication", 348), ("tennis", 4), ("nba-draft", 99)],
)
def test_at_most_one_real_account_in_a_hundred_is_flagged(real_data, name, accounts):
    assert len(integrity(real_data / name).table) <= accounts / 100


def test_a_crowd_whose_questions_are_all_void_has_no_flags():
    said = [(f"q{q}", f"f{f}", 0.1 * (f + 1)) for q in range(3) for f in range(6)]
    forecasts = pl.DataFrame(said, ["question", "forecaster", "probability"], orient="row")
    outcomes = pl.DataFrame({"question": ["q0", "q1", "q2"], "outcome": "void"})
    assert vp.integrity(forecasts, outcomes=outcomes).table.is_empty()
