import numpy as np
import pytest

from voxpop.jobs.fuse.early_warning import SCHEMA, ears, judged


def test_ears_on_a_straight_rise():
    # Seven steps of 1 have a standard deviation of √(28/6), and their mean is 4 or 6 steps back.
    noise = np.sqrt(28 / 6)
    assert ears(np.arange(12.0)) == pytest.approx((4 / noise, 6 / noise, 3 * (6 / noise - 1)))


def test_ears_with_a_flat_or_short_baseline():
    assert ears(np.full(12, 0.1)) == (0, 0, 0)
    assert ears(np.append(np.zeros(11), 1)) == (np.inf,) * 3
    assert np.isnan(ears(np.arange(7.0))).all()


def test_alarms_are_scored_by_lead_and_false_alarms():
    origins = np.arange(60)
    # Outbreaks start at 10, 30 and 45; the dip at 12 does not end the first.
    actual = 1.0 * np.isin(origins, [10, 11, 13, 30, 45])
    raised = np.isin(origins, [2, 7, 8, 31, 58])
    found = dict(zip(list(SCHEMA)[1:], judged(raised, origins, actual, 0.5, 0), strict=True))
    assert (found["outbreaks"], found["caught"], found["lead"]) == (3, 2, (3 - 1) / 2)
    # Of the 56 periods that can be judged, 12 + 9 + 9 are near an outbreak.
    assert (found["false_alarms"], found["false_alarm_rate"]) == (1, 1 / 26)


def test_two_equal_leads_do_not_make_the_lead_certain():
    origins = np.arange(60)
    figures = judged(np.isin(origins, [8, 38]), origins, 1.0 * np.isin(origins, [10, 40]), 0.5, 0)
    found = dict(zip(list(SCHEMA)[1:], figures, strict=True))
    assert -4 <= found["lead_low"] < 0 < found["lead"] == 2 < found["lead_high"] <= 4
