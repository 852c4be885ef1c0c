import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score

from voxpop.jobs.news.terms import Corpus, entropy_loss


def test_entropy_loss_is_the_mutual_information():
    side, has = [1] * 10 + [0] * 30, [1] * 7 + [0] * 3 + [1] * 4 + [0] * 26
    loss = entropy_loss(np.array([7]), np.array([4]), 10, 30)
    assert loss == pytest.approx(mutual_info_score(side, has) / np.log(2))


def test_only_terms_that_rise_are_ranked():
    corpus = Corpus.of(pl.Series(["the poll", "the poll", "the Mars fossil", "the mars MARS", "?"]))
    rows, telling = corpus.rising(np.array([2, 3]), np.array([0, 1]))
    assert corpus.vocabulary.gather(rows[:, 0].astype(int)).to_list() == ["mars", "fossil"]
    assert (rows[0, 1:].tolist(), telling) == ([1, 0, 1], 2)


def test_words_of_any_script_are_kept_whole_and_links_and_numbers_are_not_words():
    corpus = Corpus.of(pl.Series(["Выборы, चुनाव l\u2019été 2024 https://example.org/page"]))
    assert set(corpus.vocabulary) == {"выборы", "चुनाव", "l'été"}
