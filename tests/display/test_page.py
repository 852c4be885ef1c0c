import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from builders import grid, resolved, said

import voxpop as vp
from voxpop.samples.crowd import tournament
from voxpop.samples.epidemic import TARGET, outbreaks

pytestmark = pytest.mark.usefixtures("flags")


@pytest.fixture(scope="module")
def page():
    return vp.demo().html()


def test_the_report_leads_with_the_answer(page):
    headings = re.findall("<h2>(.*?)</h2>", page)
    assert headings[0] == "The answer"
    wanted = [
        "Calibration of the pool",
        "Leaderboard",
        "Score over time",
        "What the pool learned",
        "Notes on the data",
    ]
    assert [heading for heading in headings if heading in wanted] == wanted
    assert page.index("simulated") < page.index("beat the plain mean") < page.index("<img")


def test_the_page_needs_nothing_else(page):
    assert "<script" not in page
    assert {link[:5] for link in re.findall('(?:src|href)="(.*?)"', page)} == {"data:"}


def test_names_stay_text():
    name = "<script>alert(1)</script>"
    crowd = [
        pl.concat([said("<b>", **{name: 0.9, "b": 0.4}), said("<i>", b=0.5)]),
        resolved(**{"<b>": "yes"}),
    ]
    html = vp.report(crowd).html()
    assert "&lt;script&gt;" in html
    assert not re.search("<script|<b>|<i>", html)


def test_a_large_crowd_makes_a_small_page():
    crowd = tournament(3000, 3000, per_question=5, still_open=1500)
    assert len(vp.report(list(crowd.values())).html()) < 1_000_000


@pytest.mark.parametrize(
    "source",
    [
        said(a=0.5),
        [said(a=1.0), resolved(q="no")],
        grid(np.array([[1.0, 1.0]]), np.array([1.0]), "value"),
        grid(np.zeros((3, 2)), np.zeros(3), "value", still_open=1),
    ],
)
def test_the_least_data_still_makes_a_report(source):
    assert "The answer" in vp.report(source).html()


@pytest.mark.parametrize("verb", [vp.forecast, vp.backtest, vp.score, vp.calibration, vp.explain])
def test_each_result_draws_itself(verb):
    assert verb(list(tournament(40).values())).chart().to_dict()["layer"]


def test_streams_need_a_target_and_then_get_their_page():
    streams = outbreaks(weeks=40)["streams"]
    with pytest.raises(vp.InputError, match="--target"):
        vp.report(streams)
    assert "Nowcast" in vp.report(streams, target=TARGET).html()


def test_odd_characters_in_a_name_leave_the_charts_valid():
    page = vp.score([said(**{"a\x01b" + "😀" * 40: 0.9, "c": 0.2}), resolved(q="yes")]).html()
    (image,) = re.findall('base64,(.*?)"', page)
    assert "a b" in "".join(ElementTree.fromstring(b64decode(image)).itertext())
