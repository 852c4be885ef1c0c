import polars as pl

from voxpop.jobs.forecast.forecast import forecast
from voxpop.jobs.news.verb import news
from voxpop.samples.market import BAD_NEWS, GOOD_NEWS, claims


def test_the_planted_news_is_found_and_explained():
    tables = claims(80)
    found = news([tables["prices"], tables["outcomes"]], texts=tables["texts"]).table
    text = pl.col("text").str
    planted = len(tables["texts"].filter(text.contains_any(GOOD_NEWS + BAD_NEWS))) / 3
    rose = pl.col("size") > 0
    right = pl.when(rose).then(text.contains_any(GOOD_NEWS)).otherwise(text.contains_any(BAD_NEWS))
    assert len(found.filter(right)) > 0.8 * max(planted, len(found))


def test_a_few_claims_are_open_and_the_seed_fixes_everything():
    tables = claims(30, still_open=3)
    assert forecast([tables["prices"], tables["outcomes"]]).table["question"].n_unique() == 3
    assert all(table.equals(claims(30, still_open=3)[name]) for name, table in tables.items())
