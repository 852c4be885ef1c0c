"""Ballot games: the Pick Six leaderboard, and the consensus as a player."""

from dataclasses import replace
from typing import Unpack

import polars as pl

from voxpop.display import sections
from voxpop.errors import InputError
from voxpop.evaluation.dependence import note_dependence
from voxpop.evaluation.leaderboard import leaderboard
from voxpop.evaluation.picks import PLACES, as_ballots, finishes, lead_over, points
from voxpop.evaluation.scoring_rules import Scores
from voxpop.extraction.ballots import Rules, find_rules, from_ballots
from voxpop.extraction.ballots.counting import FIXED
from voxpop.extraction.ballots.standing import standing
from voxpop.jobs.score import page
from voxpop.kernels.arrays import FloatArray
from voxpop.notes import Notes, count, some
from voxpop.options import Options, Source
from voxpop.pipeline.result import Result, finished
from voxpop.pipeline.study import Study, labelled
from voxpop.timeline.assemble import assemble
from voxpop.timeline.panel import Panel

AVERAGE = "average player"


def pick_six(
    source: Source,
    *,
    min_questions: int = 1,
    per_question: bool = False,
    by: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """The game's points, where higher is better: `forecaster, rank, score, low, high, ..., total`.

    `score` is the mean for each contest played. A pick earns 10, 6, 4, 3, 2 or 1 for being 0 to 5
    places off, and nothing below sixth. `per_question` gives `forecaster, question, score`.
    """
    carry_over = options.get("carry_over", False)
    return rank_players(Study.read(source, options), min_questions, per_question, by, carry_over)


def consensus(source: Source, **options: Unpack[Options]) -> Result:
    """The consensus order's lead in Pick Six points over each rule and player, out of sample.

    The table is `kind, against, difference, low, high, p_value, questions, points, rival_points`.
    """
    rules, carry_over = options.get("ballot_rule"), options.get("carry_over", False)
    return play_consensus(Study.read(source, options), rules, carry_over)


def rank_players(
    study: Study,
    min_questions: int = 1,
    per_question: bool = False,
    by: str | None = None,
    carry_over: bool = False,
) -> Result:
    study = _with_ballots(study)
    ballots = standing(study.rows, study.selection.record, carry_over, study.notes)
    panel = _scored(study, ballots)
    tables = []
    for group, wanted in study.groups(panel, by):
        kept, notes = panel.keep(wanted), Notes()
        scores = Scores(kept, _points(kept), higher_is_better=True, least=0.0)
        table = leaderboard(
            scores, min_questions=min_questions, seed=study.selection.seed, notes=notes
        )
        note_dependence(kept, study.notes)
        if per_question:
            table = scores.to_frame().join(table, "forecaster", "semi", maintain_order="left")
        else:
            totals = {
                "forecaster": kept.forecasters,
                "total": kept.sum_by_forecaster(scores.values),
            }
            table = table.join(pl.DataFrame(totals), "forecaster", maintain_order="left")
        study.notes.extend(note.in_group(group.item()) if by else note for note in notes)
        tables.append(labelled(table, group))
    table = pl.concat(tables)

    def describe() -> list[sections.Section]:
        if per_question:
            return [sections.Section("Points by contest", table=table)]
        return [page.pick_six_leaderboard(table, by)]

    return finished(study, "Leaderboard by pick-six", table, describe)


def play_consensus(study: Study, rules: Rules = None, carry_over: bool = False) -> Result:
    """The first of the rules against the others, the fixed ones and the players."""
    study = _with_ballots(study)
    selection, (name, *others) = study.selection, find_rules(rules)
    players = _scored(study, standing(study.rows, selection.record, carry_over, study.notes))
    forecasts = from_ballots(
        study.rows,
        # The order is that of the chances of winning, however many places are paid.
        selection.record.with_columns(winners=1),
        selection.outcomes,
        rules=[name, *others, *FIXED],
        carry_over=carry_over,
        lead=selection.lead,
        seed=selection.seed,
        cross_validate=selection.cross_validate,
        notes=study.notes,
    )
    orders = _scored(study, as_ballots(forecasts))
    players = players.where(
        players.questions["question"].is_in(forecasts["question"].unique().implode()).to_numpy()
    )
    note_dependence(players, study.notes)
    first = orders.who == orders.forecasters.index_of(name)
    own = _points(orders)[first]
    sides = {
        "rule": orders.keep(~first),
        "crowd": players.as_forecaster(AVERAGE, players.mean(players.cells)),
        "player": players,
    }
    table = pl.concat(
        lead_over(own, side, _points(side))
        .sort("difference", "against")
        .select(pl.lit(kind).alias("kind"), pl.all())
        for kind, side in sides.items()
    )
    title = "The consensus against the players"
    return finished(study, title, table, lambda: [page.consensus(table, name)])


def for_report(study: Study, options: Options) -> dict[str, Result]:
    """The game's results by the names of their parts, if there are ballots to give points to."""
    if study.data.ballots is None:
        return {}
    rules, carry_over = options.get("ballot_rule"), options.get("carry_over", False)
    try:
        return {
            "consensus": play_consensus(study, rules, carry_over),
            "pick_six": rank_players(study, carry_over=carry_over),
        }
    except InputError as error:
        study.notes.add("left out", "Left out the Pick Six points. {error}", error=error)
        return {}


def _with_ballots(study: Study) -> Study:
    """The study with the usable ballots as its rows."""
    if study.data.ballots is None:
        raise InputError(
            "The input holds no ballots, so there are no Pick Six points.",
            "Give a table of question, forecaster, rank and outcome.",
        )
    rows = study.selection.apply(study.data.ballots.table)
    if not len(rows):
        raise study.selection.nothing_left()
    return replace(study, rows=rows)


def _scored(study: Study, ballots: pl.DataFrame) -> Panel:
    """The ballots on contests with a result, as yes/no forecasts whose first cell is the points."""
    record, outcomes = study.selection.record, study.selection.outcomes
    ordered = pl.col("rank").is_not_null().any() | (pl.len() == 1)
    placed = outcomes.filter(ordered.over("question")).join(finishes(outcomes), "question", "semi")
    unplaced = record.join(outcomes, "question", "semi").join(placed, "question", "anti")
    void = outcomes.filter(outcome="void").join(ballots, "question", "semi")
    if names := void["question"].sort().to_list():
        study.notes.add(
            "unused", "Gave no points for {n:void contest} ({names}).", n=len(names), names=names
        )
    unordered = unplaced.join(void, "question", "anti")
    if names := unordered.join(ballots, "question", "semi")["question"].sort().to_list():
        problem = f"{count(len(names), 'contest')} ended with no finishing order ({some(names)})"
        if not len(placed):
            raise InputError(f"{problem}.", "Give the outcomes a rank column.")
        study.notes.add("unused", "{problem}, and gave no points.", problem=problem)
    unpicked = (
        finishes(outcomes)
        .filter(pl.col("finish") <= PLACES)
        .join(ballots, "question", "semi")
        .join(ballots, ["question", "outcome"], "anti")
    )
    if names := unpicked["outcome"].unique().sort().to_list():
        study.notes.add(
            "caution",
            "Nobody picked {n:finisher} in the first six: {names}. Check that they are spelled as "
            "on the ballots.",
            n=len(unpicked),
            names=names,
        )
    record = record.join(unplaced, "question", "anti", maintain_order="left")
    panel = assemble(
        points(ballots, outcomes).select(
            "question", "forecaster", "time", outcome=pl.lit("yes"), probability="points"
        ),
        record.with_columns(winners=1, options=pl.lit(["yes", "no"])),
        placed.join(record, "question", "semi").select("question", "outcome", "value"),
        notes=study.notes,
    )
    return panel.where(study.scorable(panel))


def _points(scored: Panel) -> FloatArray:
    return scored.cells[::2]
