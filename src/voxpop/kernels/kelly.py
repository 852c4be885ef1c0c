"""The stakes that maximise the expected logarithm of wealth."""

import math

import numpy as np
from numpy.typing import ArrayLike

from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray, compiled
from voxpop.kernels.checks import check_probabilities, numbers, refuse, sum_tolerance
from voxpop.kernels.odds import checked_books

# The work of a joint solution grows with the cube of the number of bets.
MOST_TOGETHER = 1000
# Kept back from a joint solution, so that losing every bet leaves a logarithm to take.
_RESERVE = 1e-9
_SPACING = 0.3
# A bet that only breaks even must not get in by a rounding error.
_EVEN = 1 + 1e-12
_FIRST_TRIED = 32


def kelly(
    probabilities: ArrayLike,
    odds: ArrayLike,
    *,
    fraction: float = 1.0,
    commission: ArrayLike = 0.0,
    together: bool = False,
    odds_format: str = "decimal",
) -> FloatArray:
    """The share of the bankroll to stake on each outcome of a market (k,), or of many (n, k).

    At most one outcome of a market wins: what its probabilities lack of 1 is the chance that all
    of them lose. Outcomes are taken in order of p × odds while that exceeds R = (1 − Σp) /
    (1 − Σ1/odds), summed over those already taken, and each gets p − R/odds (Smoczynski and
    Tomkins). NaN odds are not on offer. `commission` is the share of a win's profit that is
    charged: one number, or one for each price.

    Each row has a whole bankroll to itself. With `together`, the rows are independent markets
    that run at once and share one.

    >>> kelly([0.5, 0.3, 0.2], [2.2, 3.2, 3.5]).round(6)
    array([0.109756, 0.031707, 0.      ])
    >>> kelly([[0.75], [0.75]], [[2.0], [2.0]], together=True).round(6)
    array([[0.4],
           [0.4]])
    """
    implied, _ = checked_books(odds, 1, odds_format)
    probability = _checked_probabilities(probabilities, implied.shape).reshape(-1)
    check_share(fraction, "fraction")
    net = net_odds(1 / implied, checked_commission(commission, implied.shape)).reshape(-1)
    markets, width = np.atleast_2d(implied).shape
    starts = np.arange(markets + 1) * width
    if width == 1 and not together:
        # For lone bets the rule comes down to the edge over the odds, which is much quicker.
        stakes = np.fmax((probability * net - _EVEN) / (net - 1), 0)
    elif not together:
        stakes = separate_stakes(probability, net, starts)
    elif markets <= MOST_TOGETHER:
        stakes = joint_stakes(probability, net, starts, np.array([0, markets]), 1.0)
    else:
        raise InputError(
            f"{markets:,} markets at once are past the limit of {MOST_TOGETHER:,}.",
            "Give those that run at the same time.",
        )
    return fraction * stakes.reshape(implied.shape)


def net_odds(odds: FloatArray, commission: FloatArray) -> FloatArray:
    """What a winning unit pays back, after commission on its profit.

    >>> net_odds(np.array([3.0]), np.array([0.05]))
    array([2.9])
    """
    return odds - commission * (odds - 1)


def check_share(value: float, name: str) -> None:
    if not 0 < value <= 1:
        raise InputError(
            f"The {name} is {value:g}, but it must be above 0 and at most 1.", "Write 25% as 0.25."
        )


def checked_commission(commission: ArrayLike, shape: tuple[int, ...] = ()) -> FloatArray:
    rate = numbers(commission, "commission")
    rule = "commission is from 0 to under 1"
    refuse(~((rate >= 0) & (rate < 1)), rate, "commission", rule, "Write 5% as 0.05.")
    if rate.shape not in ((), shape, shape[-1:]):
        raise InputError(
            f"`commission` has shape {rate.shape}.", "Give one number, or one for each price."
        )
    return rate


def _checked_probabilities(probabilities: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    probability = numbers(probabilities, "probabilities")
    if probability.shape != shape:
        raise InputError(
            f"`probabilities` has shape {probability.shape} and `odds` {shape}.",
            "Give a probability for each price, as (k,) or a row per market.",
        )
    check_probabilities(probability)
    total = np.einsum("...k->...", probability)[..., None]
    if total.max(initial=0) <= 1 + 1e-12:
        return probability
    refuse(
        total[..., 0] > 1 + sum_tolerance(shape[-1]),
        total[..., 0],
        "The sum of probabilities",
        "at most one outcome of a market wins",
        "Give separate bets a row each. Markets with several winners cannot be staked.",
    )
    return np.asarray(probability / np.maximum(total, 1))


@compiled
def separate_stakes(probability: FloatArray, odds: FloatArray, starts: IntArray) -> FloatArray:
    """`kelly` for markets of any sizes, with no checks. Market m is starts[m]:starts[m + 1]."""
    stakes = np.zeros(len(odds))
    for market in range(len(starts) - 1):
        start, end = starts[market], starts[market + 1]
        reserve, unbacked, uncovered = 1.0, 1.0, 1.0
        # Each bet that beats the reserve rate lowers it, so they can be taken in any order.
        more = True
        while more:
            more = False
            for i in range(start, end):
                good = stakes[i] == 0 and probability[i] * odds[i] > reserve * _EVEN
                if good and uncovered - 1 / odds[i] >= 1e-12:
                    stakes[i], more = 1, True
                    unbacked, uncovered = unbacked - probability[i], uncovered - 1 / odds[i]
                    reserve = max(unbacked, 0.0) / uncovered
        for i in range(start, end):
            if stakes[i]:
                stakes[i] = max(probability[i] - reserve / odds[i], 0.0)
    return stakes


def joint_stakes(
    probability: FloatArray,
    odds: FloatArray,
    starts: IntArray,
    batches: IntArray,
    cap: float,
    groups: IntArray | None = None,
) -> FloatArray:
    """Stakes for batches of independent markets that share a bankroll, with at most `cap` on each.

    Batch b is the markets batches[b]:batches[b + 1]. Those of a batch that have the same number
    in `groups` share one cap.
    """
    stakes = separate_stakes(probability, odds, starts)
    # Company and caps only raise the bar, so what is not backed alone is not backed at all.
    backed = np.flatnonzero(stakes)
    market = np.searchsorted(starts, backed, side="right") - 1
    # A market's bets are those of most value, so if the last one tried gets nothing, so do the
    # rest. Trying few at first matters, as the work grows with the cube of their number.
    rank, tried = np.zeros(len(backed), np.int64), _FIRST_TRIED
    if np.bincount(market).max(initial=0) > tried:
        order = ragged.order_within(market, -(probability * odds)[backed])
        rank[order] = np.arange(len(backed)) - np.searchsorted(market, market)
    while True:
        chosen = rank < tried
        bets, edges = backed[chosen], np.searchsorted(market[chosen], batches)
        group = market[chosen] if groups is None else groups[market[chosen]]
        key = ragged.owners(edges) * (group.max(initial=0) + 1) + group
        group, joint = np.unique(key, return_inverse=True)[1], np.zeros(len(stakes))
        joint[bets] = _batches(
            probability[bets], odds[bets], market[chosen], group, stakes[bets], edges, cap
        )
        if chosen.all() or not joint[backed[rank == tried - 1]].any():
            return joint
        tried *= 2


@compiled
def _batches(
    p: FloatArray,
    odds: FloatArray,
    market: IntArray,
    group: IntArray,
    s: FloatArray,
    edges: IntArray,
    cap: float,
) -> FloatArray:
    for batch in range(len(edges) - 1):
        a, b = edges[batch], edges[batch + 1]
        if a < b and market[a] == market[b - 1]:
            if s[a:b].sum() > cap:
                _share_out(p[a:b], odds[a:b], s[a:b], cap)
        elif a < b:
            owner = np.zeros(b - a, np.int64)
            for i in range(1, b - a):
                owner[i] = owner[i - 1] + (market[a + i] != market[a + i - 1])
            _maximise(p[a:b], odds[a:b], owner, group[a:b] - group[a:b].min(), s[a:b], cap)
    return s


@compiled
def _share_out(p: FloatArray, odds: FloatArray, s: FloatArray, cap: float) -> None:
    """The best stakes on one market that sum to `cap`: level × p − (1 − cap) / odds, or 0."""
    dropped = True
    while dropped:
        dropped, chance, covered = False, 0.0, 0.0
        for i in range(len(s)):
            if s[i] > 0:
                chance, covered = chance + p[i], covered + 1 / odds[i]
        level = (cap + (1 - cap) * covered) / chance
        for i in range(len(s)):
            if s[i] > 0:
                s[i] = max(level * p[i] - (1 - cap) / odds[i], 0.0)
                dropped |= s[i] == 0


@compiled
def _maximise(
    p: FloatArray, odds: FloatArray, owner: IntArray, group: IntArray, s: FloatArray, cap: float
) -> None:
    """Move the stakes `s` to the optimum, by a primal-dual interior-point method.

    There is a constraint for each stake (at least 0), each group (the cap) and the bankroll.
    """
    n, size = len(s), len(s) + group.max() + 2
    slack, change = np.zeros(size), np.empty(size)
    for i in range(n):
        slack[n + group[i]] += s[i]
    for i in range(n):
        s[i] = max(s[i], 1e-6) * min(1.0, 0.5 * cap / max(slack[n + group[i]], 1e-6 * n))
    shrink = min(1.0, 0.5 / s.sum())
    slack[:], slack[-1] = cap, 1 - _RESERVE
    for i in range(n):
        s[i] = slack[i] = s[i] * shrink
        slack[n + group[i]] -= s[i]
        slack[-1] -= s[i]
    dual, target, step = 1e-4 / slack, np.empty(size), 0.0
    for _ in range(200):
        gap = (dual * slack).mean() * (0.02 if step == 1 else 0.3)
        for c in range(size):
            # The floor keeps the equations well conditioned.
            target[c] = max(gap, 1e-14, 1e-11 * dual[c])
        slope, curve = _derivatives(p, odds, owner, s, slack[-1] + _RESERVE)
        for i in range(n):
            m = n + group[i]
            slope[i] += target[i] / slack[i] - target[m] / slack[m] - target[-1] / slack[-1]
            curve[i, i] += dual[i] / slack[i]
            for j in range(n):
                curve[i, j] += dual[-1] / slack[-1] + (group[j] == group[i]) * dual[m] / slack[m]
            # Bets that are equally good leave the equations singular without this.
            curve[i, i] *= 1 + 1e-14
        move = np.linalg.solve(curve, slope)
        change[:] = 0
        for i in range(n):
            change[i] = move[i]
            change[n + group[i]] -= move[i]
            change[-1] -= move[i]
        step, furthest = 1.0, 0.0
        for c in range(size):
            furthest = max(furthest, abs(change[c]))
            if change[c] < 0:
                step = min(step, -0.99 * slack[c] / change[c])
        for c in range(size):
            dual[c] = max((target[c] - dual[c] * change[c]) / slack[c], 0.01 * dual[c])
            slack[c] += step * change[c]
        for i in range(n):
            s[i] = slack[i]
        if furthest < 1e-9 and gap < 1e-11:
            break
    for i in range(n):
        s[i] *= s[i] > 1e-8


@compiled
def _derivatives(
    p: FloatArray, odds: FloatArray, owner: IntArray, s: FloatArray, cash: float
) -> tuple[FloatArray, FloatArray]:
    """The gradient of E ln W in the stakes, and minus its Hessian.

    1/W = ∫ exp(−tW) dt, and E exp(−tW) is a product over independent markets. So one integral
    takes the place of a sum over every combination of results.
    """
    n, most = len(s), cash + (s * odds).sum()
    nodes = int((3.3 + math.log(40 * most / cash)) / _SPACING) + 1
    slope, alone, neither, rooted = np.zeros(n), np.zeros(n), 0.0, np.zeros((nodes, n))
    paid, factor = np.empty(n), np.empty(owner[-1] + 1)
    # With t = exp(u − exp(−u)), the trapezium rule in u is good to about ten digits.
    for node in range(nodes):
        u = node * _SPACING - 3.3
        t = math.exp(u - math.exp(-u)) / most
        factor[:] = 1
        for i in range(n):
            factor[owner[i]] -= p[i]
        for m in range(len(factor)):
            factor[m] = max(factor[m], 0.0)
        for i in range(n):
            paid[i] = p[i] * math.exp(-t * s[i] * odds[i])
            factor[owner[i]] += paid[i]
        weight = _SPACING * t * (1 + math.exp(-u)) * math.exp(-t * cash) * factor.prod()
        if weight < 1e-30:
            break
        root, neither = math.sqrt(weight * t), neither + weight * t
        for i in range(n):
            paid[i] *= odds[i] / factor[owner[i]]
            slope[i] += weight * (paid[i] - 1)
            alone[i] += weight * t * paid[i]
            rooted[node, i] = root * paid[i]
    curve = rooted.T @ rooted
    for i in range(n):
        for j in range(n):
            # Two outcomes of one market never both win.
            curve[i, j] = (owner[i] != owner[j]) * curve[i, j] - alone[i] - alone[j] + neither
        curve[i, i] += odds[i] * alone[i]
    return slope, curve
