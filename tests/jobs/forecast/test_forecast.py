import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from builders import grid, said
from polars.testing import assert_frame_equal

import voxpop as vp
from voxpop.samples.crowd import tournament

pytestmark = pytest.mark.usefixtures("flags")

STORED = Path(__file__).parents[2] / "models"
POOLS = sorted(path for path in STORED.glob("*.json") if '"voxpop-model"' in path.read_text())


@pytest.fixture(scope="module")
def crowd():
    return vp.read(list(tournament(120).values()))


def open_part(crowd):
    return crowd.forecasts.table.join(crowd.outcomes.table, "question", "anti")


def test_there_is_a_row_for_each_outcome_of_each_open_question(crowd):
    table = vp.forecast(crowd).table
    assert table.columns[:3] == ["question", "outcome", "probability"]
    assert set(table["question"]) == set(open_part(crowd)["question"])
    assert table.group_by("question").agg(pl.sum("probability"))[
        "probability"
    ].to_list() == pytest.approx([1] * 8)


@pytest.mark.parametrize(
    "method", ["auto", "mean", "extremised", "contribution", "ml-poly", "kelly"]
)
def test_a_saved_model_gives_the_same_forecasts(crowd, tmp_path, method):
    direct = vp.forecast(crowd, method=method, save_model=tmp_path / "model.json")
    model = vp.load_model(tmp_path / "model.json")
    assert_frame_equal(model.predict(open_part(crowd)).table[:, :3], direct.table[:, :3])
    assert_frame_equal(model.weights, direct.weights)


@pytest.mark.parametrize("options", [{}, {"method": "avg-max", "threshold": 3}])
def test_a_saved_model_of_numbers_gives_the_same_forecasts(tmp_path, options):
    rng = np.random.default_rng(0)
    truth = rng.lognormal(1, 1, 60)
    forecasts, outcomes = grid(truth[:, None] * rng.lognormal(0, 0.3, (60, 4)), truth, "value", 5)
    vp.fit([forecasts, outcomes], **options).save(tmp_path / "model.json")
    applied = vp.forecast(
        forecasts.join(outcomes, "question", "anti"), model=tmp_path / "model.json"
    )
    assert_frame_equal(applied.table, vp.forecast([forecasts, outcomes], **options).table)
    with pytest.raises(vp.InputError, match="pools numbers"):
        vp.forecast(said(a=0.5), model=tmp_path / "model.json")


def test_a_model_meets_strangers(crowd):
    assert 0.6 < vp.fit(crowd).predict(said(new=0.7, other=0.8)).table["probability"][0] < 1


def test_a_model_from_after_as_of_is_refused(crowd):
    with pytest.raises(vp.InputError, match="after --as-of"):
        vp.fit(crowd).predict(crowd, as_of="2022-06-01")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"format": "other"}, "not a voxpop model"),
        ({"parameters": {"slope": "x"}}, "damaged"),
        ({"forecasters": {"forecaster": ["a"], "weight": [None], "questions": [1]}}, "damaged"),
        ({"method": 3}, "damaged"),
    ],
)
def test_a_bad_model_file_is_explained(crowd, tmp_path, change, words):
    path = tmp_path / "model.json"
    vp.fit(crowd).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(vp.InputError, match=words):
        vp.load_model(path)


def test_pandas_frames_are_taken():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {"question": ["q", "q"], "forecaster": ["a", "b"], "probability": [0.2, 0.4]}
    )
    assert vp.forecast(frame, method="mean").table["probability"][0] == pytest.approx(0.3)


def test_a_model_of_undated_outcomes_is_refused_with_as_of(crowd):
    model = vp.fit(crowd.forecasts, outcomes=crowd.outcomes.table.select("question", "outcome"))
    with pytest.raises(vp.InputError, match="no resolved_at"):
        model.predict(crowd, as_of="2030-01-01")


def test_a_model_asks_for_the_facts_that_it_learned_from():
    screens = np.random.default_rng(0).normal(size=100)
    forecasts, outcomes = grid(np.full((100, 1), 0.5), screens > 0)
    model = vp.fit([forecasts, outcomes.with_columns(screens=screens)], facts=["screens"])
    wide = pl.DataFrame({"question": ["q"], "screens": [2.0]})
    assert model.predict(said(f0=0.5), questions=wide).table["probability"][0] > 0.9
    with pytest.raises(vp.InputError, match="screens"):
        model.predict(said(f0=0.5))


@pytest.mark.parametrize("path", POOLS, ids=lambda path: path.stem)
def test_a_stored_model_still_gives_the_forecast_that_it_gave_when_saved(path):
    saved = json.loads(path.read_text())
    table = vp.load_model(path).predict(pl.DataFrame(saved["test"]["input"])).table
    assert table.select(pl.col(pl.Float64)).to_numpy().ravel() == pytest.approx(
        saved["test"]["output"]
    )
