"""Groups of accounts that give the same wild answers, on the same questions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from voxpop.jobs.integrity.answers import Answers
from voxpop.jobs.integrity.flags import MOST_LINKED, Flag, surprise
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.notes import count, some

SEEDS, ROUNDS = 24, 8
# A target is a wild answer that this share of the bloc gave, and a member gives this share of them.
AGREEMENT = 0.7
TOLERANCE, LEAST_RATE = 1.5, 0.05
LARGEST = 0.4
# Outsiders who go much of the way with a bloc may be at most this share of its size.
FRINGE = 0.25
ENOUGH = float(np.log(300))
UNLUCKY = float(np.log(30))


@dataclass(frozen=True)
class Marks:
    """Accounts by sides of items: who was `asked`, and whose answer was `wild` to that side."""

    asked: csr_array
    wild: csr_array

    def weigh(self, members: BoolArray) -> tuple[FloatArray, FloatArray, FloatArray, BoolArray]:
        """Each account's hits, tries and evidence on the targets that the other members set."""
        said, present = members @ self.wild, members @ self.asked
        everyone = np.ones(len(members))
        rate = (everyone @ self.wild - said + 0.2) / (everyone @ self.asked - present + 1)
        target = (said > 0) & (said >= AGREEMENT * present)
        # A member is judged without its own vote, whichever way that went.
        with_it = (said > 1) & (said - 1 >= AGREEMENT * (present - 1))
        without = (said > 0) & (said >= AGREEMENT * (present - 1))
        sides = np.stack([target, with_it, without], axis=1).astype(float)
        sides = np.hstack([sides, sides * rate[:, None]])
        hit, put = self.wild @ sides, self.asked @ sides
        hits = np.where(members, hit[:, 1], hit[:, 0])
        tries, mean = (
            np.where(members, hit[:, k + 1] + put[:, k + 2] - hit[:, k + 2], put[:, k])
            for k in (0, 3)
        )
        # Someone who is often wild elsewhere will hit many targets by chance.
        habit = (np.diff(self.wild.indptr) - hits) / (np.diff(self.asked.indptr) / 2 - hits + 1)
        chance = np.maximum(TOLERANCE * mean / np.maximum(tries, 1), habit).clip(LEAST_RATE)
        likely = np.flatnonzero((hits > 0) & (hits >= AGREEMENT * tries))
        evidence = np.zeros(len(members))
        evidence[likely] = surprise(hits[likely], tries[likely], chance[likely])
        return hits, tries, evidence, target & (said > 1)


def blocs(answers: Answers, seed: int) -> Iterator[Flag]:
    """From each of several wild accounts, a bloc is grown until its members and targets agree."""
    for degree in (1.0, 0.5):
        yield from _search(answers, degree, seed)


def _search(answers: Answers, degree: float, seed: int) -> Iterator[Flag]:
    gap = answers.value - answers.of_item("middle")
    wild, side = _wild(answers, gap, degree), 2 * answers.item + (gap > 0)
    shape = len(answers.accounts), 2 * len(answers.items)
    both = (2 * answers.item[:, None] + np.arange(2)).ravel()
    marks = Marks(
        csr_array((np.ones(len(both)), both, 2 * answers.starts), shape),
        csr_array((np.ones(wild.sum()), (answers.who[wild], side[wild])), shape),
    )
    taken = np.zeros(shape[0], bool)
    for first in _seeds(marks, seed):
        members = np.zeros(0, bool) if taken[first] else _grown(marks, first)
        if not 2 <= members.sum() <= LARGEST * shape[0] or not (members & ~taken).any():
            continue
        hits, tries, evidence, target = marks.weigh(members)
        cells = np.flatnonzero(members[answers.who] & wild & target[side])
        if (
            len(cells)
            and _apart(members, hits, tries)
            and (verdict := _against(answers, cells, degree < 1))
        ):
            names = answers.accounts.filter(members).head(MOST_LINKED + 1).to_list()
            votes = np.bincount(answers.item[cells])
            most = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
            where = some(answers.questions(most), 2)
            for who in np.flatnonzero(members & ~taken).tolist():
                name = answers.accounts[who]
                reason = (
                    f"May be in a bloc of {count(int(members.sum()), 'account')}: joined the "
                    f"others far from the crowd on {hits[who]:,.0f} of "
                    f"{count(int(tries[who]), answers.noun)}, as on {where}. {verdict}"
                )
                linked = [other for other in names if other != name]
                yield Flag(name, evidence[who] - _luck(members), reason, "bloc", linked)
        taken |= members


def _wild(answers: Answers, gap: FloatArray, degree: float) -> BoolArray:
    if answers.kind == "number":
        wild = np.abs(gap) > 2.5 * degree * answers.of_item("spread")
    elif answers.kind == "pick":
        wild = np.abs(gap) >= 0.5 * degree
    else:
        # To hedge toward a half is not wild, however far it is from the crowd.
        wild = (np.abs(gap) >= 0.24 * degree) & (
            np.sign(gap) * (answers.value - 0.5) > 0.4 * degree - 0.16
        )
    return wild & (answers.of_item("crowd") >= 5)


def _seeds(marks: Marks, seed: int) -> list[int]:
    """The wildest accounts, and a draw in which a large bloc is sure to have someone."""
    wild = np.diff(marks.wild.indptr)
    share = wild / (np.diff(marks.asked.indptr) + 10)
    draw = np.random.default_rng(seed).exponential(size=len(wild)) / (wild + 1e-9)
    orders = (np.argsort(key, kind="stable")[:SEEDS] for key in (-share, draw))
    return [who for who in dict.fromkeys(np.concatenate([*orders]).tolist()) if wild[who] >= 3]


def _grown(marks: Marks, first: int) -> BoolArray:
    # It starts with the accounts that share most of the first one's rarer answers.
    weight = marks.wild[[first]].toarray()[0]
    shared = marks.wild @ weight
    likeness = shared / np.sqrt((np.diff(marks.wild.indptr) + 2) * (marks.asked @ weight + 2))
    likeness[first] = 0
    nearest = np.argsort(-likeness, kind="stable")[:10]
    members = np.zeros(len(shared), bool)
    members[[first, *nearest[likeness[nearest] >= 0.85 * likeness.max()]]] = True
    for turn in range(ROUNDS):
        bar = (ENOUGH + _luck(members)) * min((turn + 1) / 3, 1)
        members, before = marks.weigh(members)[2] >= bar, members
        if members.sum() < 2 or (turn >= 2 and (members == before).all()):
            return members
    return members & (marks.weigh(members)[2] >= ENOUGH + _luck(members))


def _luck(members: BoolArray) -> float:
    """A small bloc could have been picked from the crowd in many ways."""
    return float(np.log(len(members) / max(members.sum(), 1)))


def _apart(members: BoolArray, hits: FloatArray, tries: FloatArray) -> bool:
    """A school of thought shades into the rest of the crowd, and a bloc does not."""
    rate, outside = hits / (tries + 1), ~members & (tries > 0)
    keenest = np.quantile(rate[outside], 0.9) if outside.any() else 0
    # The fringe of a small school is lost in a large crowd, so it is also counted. Those with few
    # answers may be members that were missed.
    bar = 0.55 * hits[members].sum() / tries[members].sum()
    fringe = outside & (tries >= 0.8 * np.median(tries[members])) & (rate >= bar)
    return bool(keenest < bar and fringe.sum() <= FRINGE * members.sum())


def _against(answers: Answers, cells: IntArray, mild: bool) -> str | None:
    """What speaks against these answers, if anything: a group may just know better, or be bold."""
    item, value = answers.item[cells], answers.value[cells]
    middle, truth = (answers.items[name].to_numpy()[item] for name in ("middle", "truth"))
    known = ~np.isnan(truth)
    worse = np.abs(value - truth) > np.abs(middle - truth)
    contrary = (value - 0.5) * (middle - 0.5) < 0
    bold = mild or (answers.kind == "probability" and contrary.sum() < len(cells) / 3)
    if (judged := len(np.unique(item[known]))) < 5:
        # So few shared answers, with their results in, are what any circle of friends may give.
        return None if bold or known.all() else "Too few outcomes are known to tell who is right."
    wrong = worse.sum() / known.sum()
    if wrong < (0.75 if bold else 0.5):
        return None
    # A group's answers to one question are right or wrong together, and a few may be bad luck.
    if bold and surprise(wrong * judged, judged, 0.5) < UNLUCKY:
        return None
    return f"{wrong:.0%} of the bloc's answers there were further from the truth than the crowd's."
