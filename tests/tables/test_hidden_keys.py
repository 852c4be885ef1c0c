import numpy as np
import polars as pl
import pytest

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")


def frame(text):
    return pl.read_csv(text.encode(), infer_schema=False)


CROSSED = "question,model,date,{},value\nw,A,2024-01-01,x,100\nw,A,2024-01-02,y,10\n"
CROSSED += "w,B,2024-01-02,x,100\nw,B,2024-01-01,y,10\n"
SAME_TIME = "question,model,{},value\nw,A,1,100\nw,A,2,10\nw,B,1,90\nw,B,2,12\n"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (CROSSED.format("location"), {"question": "question+location"}),
        (CROSSED.format("Gebiet"), {"question": "question+Gebiet"}),
        (SAME_TIME.format("horizon"), {"question": "question+horizon"}),
        (SAME_TIME.format("model_run"), {"forecaster": "model+model_run"}),
        ("question,user,who,p\nq,a,x,0.3\nq,a,y,0.7\nq,b,x,0.1\nq,b,y,0.9\n", {"outcome": "who"}),
        (
            "question,user,a,b,p\nq,u,1,1,0.1\nq,u,1,2,0.2\nq,u,2,1,0.3\nq,u,2,2,0.9\n",
            {"question": "question+a+b"},
        ),
    ],
)
def test_the_option_that_is_named_reads_the_file(text, columns):
    ((ours, theirs),) = columns.items()
    with pytest.raises(vp.InputError) as raised:
        vp.read(frame(text))
    assert raised.value.remedy.startswith(f"Add --column {ours}={theirs} if")
    assert len(vp.extract(frame(text), columns=columns).table) == 4


def test_results_are_parted_by_their_key_too():
    results = frame("question,state,value\nw,x,1\nw,y,2\n")
    with pytest.raises(vp.InputError, match=r"--column question=question\+state"):
        vp.read(frame("question,user,value\nw,a,1\n"), outcomes=results)


def test_a_serial_number_is_not_offered_as_a_key():
    rows = frame("question,user,row,p\nq,a,1,0.3\nq,a,2,0.6\nq,b,3,0.5\n")
    with pytest.raises(vp.InputError, match="No other column tells the two apart"):
        vp.read(rows)


@pytest.mark.parametrize("seed", range(8))
def test_columns_that_only_describe_updates_are_no_key(seed):
    """Forecasts drift over the rounds, and say on which device and how surely they were made."""
    rng, size = np.random.default_rng(seed), (6, 2 + seed, 4)
    question, who, wave = (axis.ravel() for axis in np.indices(size))
    p = np.clip(0.2 + 0.2 * wave + rng.normal(0, 0.03, wave.size), 0, 1)
    rows = pl.DataFrame(
        {
            "question": question,
            "forecaster": who,
            "time": 1_700_000_000 + 86_400 * (wave + who),
            "probability": p,
            "wave": wave,
            "device": rng.choice(["phone", "desk"], wave.size),
            "confidence": np.where(p > 0.5, "high", "low"),
            "location": np.array(["north", "south"])[who % 2],
        }
    )
    assert len(vp.read(rows).forecasts.table) == len(rows)
