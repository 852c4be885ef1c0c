"""A few faulty questions are left out whole."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import voxpop as vp

HEADER = "question,forecaster,time,outcome,probability\n"
FAULTS = [
    "{q},cy,2024-01-01,a,70\n",
    "{q},cy,2024-01-01,a,#DIV/0!\n",
    "{q},cy,someday,a,1\n",
    "{q},cy,2024-01-01,a,0.5\n{q},cy,2024-01-01,b,0.2\n",
    "{q},ann,2024-01-01,a,0.1\n",
    "{q},,2024-01-01,a,1\n",
    "{q},cy,2024-01-01,,1\n",
    "{q},cy,2024-01-01,a,0,5\n",
]


def clean(questions):
    return "".join(f"q{q},ann,2024-01-01,a,0.4\nq{q},ann,2024-01-01,b,0.6\n" for q in questions)


@given(st.dictionaries(st.integers(0, 39), st.sampled_from(FAULTS), min_size=1, max_size=2))
def test_the_rest_reads_as_if_they_had_never_been_there(tmp_path, faults):
    bad = "".join(fault.format(q=f"q{q}") for q, fault in faults.items())
    (dirty := tmp_path / "dirty.csv").write_text(HEADER + clean(range(40)) + bad)
    (sound := tmp_path / "sound.csv").write_text(HEADER + clean(set(range(40)) - {*faults}))
    result = vp.extract(dirty)
    assert result.table.equals(vp.extract(sound).table)
    assert [n.facts["n"] for n in result.notes if n.kind == "faulty questions"] == [len(faults)]
    with pytest.raises(vp.InputError):
        vp.read(dirty, strict=True)


def test_more_than_one_in_twenty_are_refused(tmp_path):
    bad = "".join(FAULTS[0].format(q=f"q{q}") for q in range(3))
    (path := tmp_path / "f.csv").write_text(HEADER + clean(range(40)) + bad)
    with pytest.raises(vp.InputError, match=r"line 82.*70 is not a probability"):
        vp.read(path)
    assert vp.check(path).problems["line"].to_list() == [82]


def test_check_lists_their_lines_and_passes(tmp_path):
    (path := tmp_path / "f.csv").write_text(HEADER + clean(range(40)) + FAULTS[0].format(q="q7"))
    ended = pl.DataFrame({"question": ["q7", "q8", "q8"], "outcome": ["a", "a", "A"]})
    checked = vp.check(path, outcomes=ended)
    assert checked.problems.is_empty()
    assert checked.left_out["question"].unique().sort().to_list() == ["q7", "q8"]
    assert any("line 82" in note for note in checked.notes)


def test_quantiles_that_cross_by_rounding_are_scored():
    said = {"quantile": [0.25, 0.5, 0.75], "value": [6.0000000001, 6, 7]}
    rows = pl.DataFrame({"question": "q", "forecaster": "a", "actual": 10} | said, strict=False)
    assert vp.score(rows, rule="wis").table["score"].to_list() == [pytest.approx(3.5)]
