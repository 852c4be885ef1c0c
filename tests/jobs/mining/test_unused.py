from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import voxpop as vp

RNG = np.random.default_rng(0)
LOG = pl.DataFrame(
    {
        "player": RNG.integers(40, size=600),
        "time": [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(600)],
        "event": RNG.choice(["login", "chat"], 600),
        "level": RNG.integers(9, size=600),
        "os": "ios",
    }
)
TABLE = pl.DataFrame({"player": range(40), "tier": ["gold", "tin"] * 20, "age": RNG.random(40)})


def unused(result):
    (note,) = (note for note in result.notes if note.startswith("Did not use"))
    assert note.kind == "unused"
    return note.facts["names"]


@pytest.mark.parametrize(
    ("verb", "options", "names"),
    [
        ("overview", {}, ["os", "tier"]),
        ("overview", {"by": "tier"}, ["os"]),
        ("overview", {"where": "OS = 'ios'"}, ["tier"]),
        ("features", {}, ["level", "os", "tier", "age"]),
        ("segments", {}, ["level", "os", "tier"]),
        ("anomalies", {}, ["level", "os", "tier"]),
        ("classify", {"target": "tier"}, ["level", "os"]),
        ("rules", {"item": "level"}, ["os", "tier", "age"]),
    ],
)
def test_each_verb_names_the_columns_that_it_passed_over(verb, options, names):
    assert unused(getattr(vp.mine, verb)([LOG, TABLE], **options)) == names


def test_rules_names_the_further_columns_of_orders():
    orders = pl.DataFrame({"order": [1, 1], "item": ["a", "b"], "qty": 1, "status": "paid"})
    assert unused(vp.mine.rules(orders)) == ["status"]
