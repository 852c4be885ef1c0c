"""The words that tell the texts after a jump from those before it.

After Pennock, Debnath, Glover and Giles (2002), who rank terms by expected entropy loss.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import polars as pl
from scipy import special

from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.timeline.panel import DAY, to_micros

# In periods: texts count as after a jump from just before its step, since prices lag the news.
LEAD, TRAIL, PAST = 1, 1, 30
LEAST_BEFORE, MOST_BEFORE = 20, 5000
RANKED, SHOWN = 20, 5
WORD = r"\w+(?:['-]\w+)*"


def entropy_loss(after: IntArray, before: IntArray, afters: int, befores: int) -> FloatArray:
    """The bits that a term's presence gives about whether a text is from after the jump.

    The term is in `after` of the `afters` later texts, and in `before` of the earlier ones.

    >>> entropy_loss(np.array([4, 2]), np.array([0, 2]), 4, 4)
    array([1., 0.])
    """

    def bits(a: IntArray | int, b: IntArray | int) -> FloatArray:
        nats = special.xlogy(a + b, a + b) - special.xlogy(a, a) - special.xlogy(b, b)
        return np.asarray(nats / np.log(2) / (afters + befores))

    left = bits(after, before) + bits(afters - after, befores - before)
    return (bits(afters, befores) - left).round(12) + 0.0


@dataclass(frozen=True)
class Corpus:
    """The distinct words of each text. Rarer and then longer words come first, and win ties."""

    vocabulary: pl.Series
    starts: IntArray
    words: IntArray

    @classmethod
    def of(cls, texts: pl.Series) -> Self:
        word = pl.col("word")
        clean = word.str.to_lowercase().str.replace_all(r"https?://\S+", " ")
        words = clean.str.replace_all("\u2019", "'").str.extract_all(WORD).list.unique()
        pairs = texts.to_frame("word").lazy().select(words).with_row_index("text").explode("word")
        found = pairs.filter(word.str.contains(r"\p{L}"), word.str.len_chars() > 1).collect()
        counts = found.group_by("word").len()
        vocabulary = counts.sort("len", -word.str.len_chars().cast(pl.Int64), word)["word"]
        codes = found["word"].cast(pl.Enum(vocabulary)).to_physical().cast(pl.Int64)
        starts = np.searchsorted(found["text"].to_numpy(), np.arange(len(texts) + 1))
        return cls(vocabulary, starts, codes.to_numpy())

    def rising(self, after: IntArray, before: IntArray) -> tuple[FloatArray, int]:
        """Rows of `word, loss, share before, share after`, and the first text with the best word.

        Ties go to the words of the texts that come first in `after`.
        """
        said, earlier = (self.words[ragged.members(self.starts, side)] for side in (after, before))
        word, first, now = np.unique(said, return_index=True, return_counts=True)
        then = np.bincount(earlier, minlength=len(self.vocabulary))[word]
        rises = now * len(before) > then * len(after)
        if not rises.any():
            return np.empty((0, 4)), int(after[0])
        word, now, then = word[rises], now[rises], then[rises]
        loss = entropy_loss(now, then, len(after), len(before))
        rows = np.column_stack([word, loss, then / len(before), now / len(after)])
        text = np.repeat(np.arange(len(after)), self.starts[after + 1] - self.starts[after])
        text = text[first[rises]]
        best = np.lexsort((text, -loss))[:RANKED]
        return rows[best], int(after[text[best[0]]])


def explain(jumps: pl.DataFrame, texts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The jumps with `terms, text, text_time`, and the ranking of each one's terms."""
    corpus, time = Corpus.of(texts["text"]), to_micros(texts["time"], 0)
    groups = texts.with_row_index().group_by("question").agg(pl.col("index").cast(pl.Int64))
    own = {question: np.array(rows) for question, rows in groups.rows()}
    general = own.pop(None, np.empty(0, np.int64))
    # Bare dates cannot be placed within a day.
    shortest = 0 if (time % DAY).any() else DAY

    @cache
    def rank(question: str | None, since: int, end: int, period: int) -> tuple[FloatArray, int]:
        edges = np.array([since - PAST * period, since - LEAD * period, end + TRAIL * period + 1])
        marks = np.searchsorted(time, edges)
        about = general if question is None else np.sort(np.append(general, own[question]))
        first, split, stop = np.searchsorted(about, marks)
        if split == stop:
            return np.empty((0, 4)), len(time)
        first = max(min(first, split - LEAST_BEFORE), split - MOST_BEFORE, 0)
        after = about[split:stop]
        nearness = np.argsort(np.abs(time[after] - (since + end) // 2), kind="stable")
        return corpus.rising(after[nearness], about[first:split])

    steps = jumps.select("question", pl.col("since", "time").dt.epoch("us"), "period").rows()
    found = [
        rank(question if question in own else None, since, end, max(period, shortest))
        for question, since, end, period in steps
    ]
    sizes = np.array([len(rows) for rows, _ in found], np.int64)
    word, loss, then, now = np.concatenate([np.empty((0, 4)), *(rows for rows, _ in found)]).T
    jump = ragged.owners(ragged.starts_of(sizes))
    ranking = jumps.select("question", "time", "forecaster")[jump].with_columns(
        rank=np.arange(len(jump)) - ragged.starts_of(sizes)[jump] + 1,
        term=corpus.vocabulary.gather(word.astype(np.int64)),
        entropy_loss=loss,
        share_before=then,
        share_after=now,
    )
    terms = ranking.group_by(jump=pl.Series(jump)).agg(
        terms=pl.col("term").head(SHOWN).str.join(", ")
    )
    # The row past the last text is a blank one, for jumps with no text near them.
    nearest = pl.concat([texts, texts.clear(1)])[np.array([text for _, text in found], np.int64)]
    explained = (
        jumps.with_columns(jump=pl.int_range(pl.len()))
        .join(terms, "jump", "left", maintain_order="left")
        .with_columns(text=nearest["text"], text_time=nearest["time"])
    )
    return explained.drop("jump"), ranking
