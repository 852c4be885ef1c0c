"""Every field of every stored model is edited in every way, and then used."""

import json
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import voxpop as vp
from voxpop.jobs.mining.churn import model as churn
from voxpop.jobs.mining.segments import clusters
from voxpop.samples.telemetry import play

MODELS = sorted((Path(__file__).parent / "models").glob("*.json"))
GONE = object()
# What is stored beside a model, and may be absent.
BESIDE = ("test", "options")
NULLABLE = {"learned_until", "plan", "event", "forest"}


def places(value, rng, path=()):
    """The path to every field, and to the first and one other item of each list."""
    if isinstance(value, dict):
        keys = [key for key in value if key not in BESIDE]
    elif isinstance(value, list) and value:
        keys = range(len(value)) if len(value) <= 4 else {0, int(rng.integers(len(value)))}
    else:
        return
    for key in keys:
        yield (*path, key)
        yield from places(value[key], rng, (*path, key))


def edited(saved, path, value, file):
    saved = deepcopy(saved)
    holder = reduce(getitem, path[:-1], saved)
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    file.write_text(json.dumps(saved).replace('"OVERFLOW"', "1e999"))
    return file


def opened(saved, file):
    if saved["format"] == churn.FORMAT.name:
        return churn.FORMAT.load(file, churn.Predictor.from_json)
    if saved["format"] == clusters.FORMAT.name:
        return clusters.FORMAT.load(file, clusters.Segments.from_json)
    return vp.load_model(file)


def figures(saved, model, rng):
    """What an opened model gives."""
    if isinstance(model, churn.Predictor):
        x = rng.lognormal(size=(20, len(model.learner.words))).astype(np.float32)
        with np.errstate(over="ignore"):
            # The command refuses an overflow, as the last test shows.
            return model.learner.predict(x).value.clip(max=1e300)
    if isinstance(model, clusters.Segments):
        table = pl.DataFrame(
            {name: [0.0, 1.0] for name in {"events", *(a.name for a in model.axes)}}
        )
        return clusters.coordinates(model.axes, table) @ model.centres.T
    table = model.predict(pl.DataFrame(saved["test"]["input"])).table
    return table.select(pl.col(pl.Float64)).to_numpy()


@pytest.mark.parametrize("stored", MODELS, ids=lambda file: file.stem)
def test_a_field_of_the_wrong_type_or_not_finite_is_refused(stored, tmp_path):
    saved = json.loads(stored.read_text())
    for path in places(saved, np.random.default_rng(0)):
        old = reduce(getitem, path, saved)
        wrong = [new for new in ("1", [[]], {"a": []}, True) if type(new) is not type(old)]
        wrong += [np.nan, np.inf, "OVERFLOW", 10**400, *[None] * (path[-1] not in NULLABLE)]
        for new in wrong:
            with pytest.raises(vp.InputError, match=r"damaged|This is not|format version"):
                opened(saved, edited(saved, path, new, tmp_path / "m.json"))


@pytest.mark.parametrize("stored", MODELS, ids=lambda file: file.stem)
def test_any_other_edit_is_refused_or_leaves_a_model_that_works(stored, tmp_path):
    saved, rng = json.loads(stored.read_text()), np.random.default_rng(0)
    for path in places(saved, rng):
        old = reduce(getitem, path, saved)
        if isinstance(old, list):
            changes = [[], old + old[-1:]]
        else:
            changes = {int: [-1, 0, 10**9], float: [-1e50, 0.0, 1e50], str: ["x"]}.get(
                type(old), []
            )
        for new in (GONE, *changes):
            try:
                found = figures(
                    saved, opened(saved, edited(saved, path, new, tmp_path / "m.json")), rng
                )
            except vp.InputError:
                continue
            assert np.isfinite(found).all(), (path, new)


@pytest.mark.parametrize("part", ["parameters", "forecasters", "outcomes", "tables"])
def test_a_pool_saved_now_is_refused_without_any_one_of_its_parts(part, tmp_path):
    vp.load_model(MODELS[0].with_name("v1-adaboost.json")).save(file := tmp_path / "m.json")
    saved = json.loads(file.read_text())
    assert vp.load_model(file).fitted.method == "adaboost"
    for name in saved[part]:
        with pytest.raises(vp.InputError, match="damaged"):
            vp.load_model(edited(saved, (part, name), GONE, file))


@pytest.mark.parametrize(
    ("path", "new", "message"),
    [
        (("forest", "splits", 0, 1), 0, "leads nowhere"),
        (("forest", "splits", 1, 2), 1, "leads nowhere"),
        (("forest", "splits", 0, 2), 10**6, "leads nowhere"),
        (("forest", "splits", 0, 2), 40, "do not form trees"),
        (("forest", "roots", 1), GONE, "do not form trees"),
        (("forest", "values", 0), None, r"values\[0\] is not a finite number"),
        (("share",), GONE, '"share" is missing'),
        (("curves", "base"), 1e6, "not finite"),
    ],
)
def test_the_message_says_what_is_wrong(path, new, message, tmp_path):
    saved = json.loads(MODELS[0].with_name("v1-value.json").read_text())
    file = edited(saved, ("learner", "model", *path), new, tmp_path / "m.json")
    with pytest.raises(vp.InputError, match=message):
        vp.mine.value(play(30, 20)["events"], model=file)
