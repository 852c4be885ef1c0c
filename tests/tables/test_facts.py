import polars as pl
import pytest

from voxpop.readers import read
from voxpop.tables import InputError, Questions

pytestmark = pytest.mark.usefixtures("flags")

IDS = {"question": ["a", "b", "c"]}
FORECASTS = pl.DataFrame(IDS | {"forecaster": "ann", "probability": 0.6})
OUTCOMES = pl.DataFrame(IDS | {"outcome": "yes", "margin": [1, 2, 3]})
QUESTIONS = pl.DataFrame(IDS | {"screens": [10, 20, 30], "Payout": 25})


def test_facts_are_the_columns_of_a_questions_file_alone():
    data = read(FORECASTS, outcomes=OUTCOMES, questions=QUESTIONS)
    assert data.facts == ("screens",)
    assert {"margin", "payout"} < set(data.questions.table.columns)


def test_facts_survive_another_reading_and_nothing_becomes_one():
    data = read(FORECASTS, outcomes=OUTCOMES, questions=QUESTIONS)
    more = Questions(pl.DataFrame(IDS | {"budget": 5}))
    assert read(data).facts == read(FORECASTS, questions=data.questions).facts == ("screens",)
    assert read([data, more]).facts == ("screens", "budget")
    assert read(data, ignore=["screens"]).facts == ()


def test_a_column_that_sat_beside_results_is_never_a_fact():
    assert read(FORECASTS, questions=OUTCOMES).facts == ()
    assert read(FORECASTS, questions=OUTCOMES, ignore=["outcome"]).facts == ()
    assert read([FORECASTS, Questions(OUTCOMES)]).facts == ()
    assert read([FORECASTS, OUTCOMES], questions=OUTCOMES.drop("outcome")).facts == ()


def test_a_frame_of_unknown_columns_may_be_misnamed_results():
    with pytest.raises(InputError, match="--column"):
        read([FORECASTS, pl.DataFrame(IDS | {"happened": 1})])


@pytest.mark.parametrize("name", ["budget", "payout", "{odd} name"])
@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (["$1,200", "NA", "$35"], ["1200", None, "35"]),
        (["1.234,5", "0,5", None], ["1234.5", "0.5", None]),
        (["07", "7", "1.50"], ["07", "7", "1.50"]),
        (["1,5", "NA", "many"], ["1,5", "NA", "many"]),
    ],
)
def test_numbers_come_out_plain(name, written, plain):
    data = read(FORECASTS, questions=pl.DataFrame(IDS | {name: written}))
    assert data.questions.table.sort("question")[name].to_list() == plain


def test_a_payout_beside_prices_comes_out_plain():
    prices = pl.DataFrame(IDS | {"price": 5, "payout": ["$25", "42,5", "NA"]})
    assert read(prices).prices.table["payout"].to_list() == ["25", "42.5", None]


def test_an_ambiguous_fact_is_refused():
    questions = pl.DataFrame(IDS | {"screens": "2,400"})
    with pytest.raises(InputError, match=r'"screens".*--decimal'):
        read(FORECASTS, questions=questions)
    assert read(FORECASTS, questions=questions, decimal="point").questions.table[0, -1] == "2400"
