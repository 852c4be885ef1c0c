"""Manifold: markets with their answers, and bets."""

from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.layouts.platforms import manifold_bets, replies
from voxpop.readers.layouts.platforms.replies import Row, fields, has, paid, true, typed
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.schema import Frames

NAME = "Manifold"
HEADINGS = frozenset({"outcometype", "isresolved", "isredemption"})
# Those whose shares pay 1. Polls, bounties, stocks and the old parimutuel markets have none.
KINDS = ("BINARY", "PSEUDO_NUMERIC", "MULTIPLE_CHOICE", "MULTI_NUMERIC", "NUMBER", "DATE")

_BETS = "id contractId createdTime amount shares outcome probBefore probAfter"
_ANSWER = "id text resolution resolutionProbability resolutionTime probability"


def recognises(sheet: Sheet) -> bool:
    return has(sheet, _BETS) or has(sheet, "id question outcomeType")


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Exclusive answers are one question's options. Any other answer is a yes/no question."""
    markets = _markets([sheet for sheet in sheets if not has(sheet, _BETS)], log, reading)
    unpaying = ~pl.col("outcomeType").is_in(KINDS) | pl.col("mechanism").str.starts_with("dpm")
    others = markets.filter(unpaying)["id"]
    markets = replies.without(markets, unpaying, "market", "whose shares do not pay 1", log)
    answers = _answers(markets, log, reading)
    questions: list[Row] = []
    outcomes: list[Row] = []
    prices: list[Row] = []
    labels: list[tuple[str, str, str]] = []
    unanswered = unpaid = 0
    for market in markets.iter_rows(named=True):
        own = answers.get(market["id"], [])
        if market["outcomeType"] in KINDS[:2]:
            asked = [market]
        elif not own:
            unanswered += 1
            continue
        elif len(own) > 1 and _exclusive(market, own):
            asked = [market | {"options": _labels(own)}]
            labels += [(market["id"], *pair) for pair in asked[0]["options"].items()]
        else:
            asked = [_independent(market, answer) for answer in own]
        for question in asked:
            questions.append(
                question | {"options": [*question.get("options", {}).values()] or None}
            )
            ended = _outcomes(question, own)
            outcomes += ended
            unpaid += bool(question["resolution"] and not ended)
            prices += _last_prices(question, own)
    why = "with several answers but no list of them, which /market/ID gives"
    replies.note_left_out(unanswered, "market", why, log)
    why = "for which the reply does not say what was paid, as when several answers share a win"
    replies.note_left_out(unpaid, "result", why, log)
    options = pl.DataFrame(labels, dict.fromkeys(manifold_bets.OPTION, pl.String), orient="row")
    bets = [sheet for sheet in sheets if has(sheet, _BETS)]
    return replies.tables(
        log,
        questions=replies.table(questions, "questions"),
        outcomes=replies.table(outcomes, "outcomes"),
        trades=manifold_bets.trades(bets, options, others, log, reading),
        last_prices=replies.table(prices, "prices"),
    )


def _markets(sheets: list[Sheet], log: Log, reading: ReadOptions) -> pl.DataFrame:
    numbers = "probability resolutionProbability"
    times = "closeTime resolutionTime lastBetTime lastUpdatedTime"
    text = "id question outcomeType mechanism resolution resolutions shouldAnswersSumToOne"
    rows = fields(sheets, f"{text} answers groupSlugs {numbers} {times}", log)
    rows = rows.with_columns(question="id", title="question")
    rows = typed(rows, log, reading, numbers=numbers, times=times, needed="id outcomeType")
    known = (pl.col(n).is_not_null() for n in ("answers", "resolution", "shouldAnswersSumToOne"))
    rows = replies.once(rows, ["id"], "market", log, *known, pl.col("lastUpdatedTime"))
    return replies.within_payout(rows, numbers, log).with_columns(
        pl.col("outcomeType").str.to_uppercase(),
        topic=pl.col("groupSlugs").str.json_path_match("$[0]"),
        closed_at="closeTime",
        exclusive=pl.when(pl.col("shouldAnswersSumToOne").is_not_null()).then(
            true("shouldAnswersSumToOne")
        ),
    )


def _answers(markets: pl.DataFrame, log: Log, reading: ReadOptions) -> dict[str, list[Row]]:
    rows = markets.select("answers", "question", PLACE)
    rows = replies.decoded(rows, "answers", pl.List(replies.texts(_ANSWER)), log)
    rows = rows.filter(pl.col("answers").list.len() > 0).explode("answers").unnest("answers")
    numbers = "probability resolutionProbability"
    rows = typed(rows, log, reading, numbers=numbers, times="resolutionTime", needed="id")
    rows = replies.within_payout(rows, numbers, log)
    return rows.unique(["question", "id"], maintain_order=True).rows_by_key("question", named=True)


def _exclusive(market: Row, answers: list[Row]) -> bool:
    """A list does not say whether the answers sum to one, but its result or its prices show it."""
    if market["exclusive"] is not None:
        return bool(market["exclusive"])
    if market["resolution"] not in (None, "CANCEL"):
        return bool(market["resolution"] != "MKT")
    prices = [answer["probability"] for answer in answers]
    one_by_one = not market["resolution"] and any(answer["resolution"] for answer in answers)
    return not one_by_one and (None in prices or abs(sum(prices) - 1) < 0.011)


def _labels(answers: list[Row]) -> dict[str, str]:
    """Each answer's text, with its id where the text alone could be mistaken."""
    texts = {a["id"]: " ".join((a["text"] or a["id"]).replace("|", "/").split()) for a in answers}
    return replies.distinct(texts)


def _independent(market: Row, answer: Row) -> Row:
    ended = market["resolution"] and ("CANCEL" if market["resolution"] == "CANCEL" else "UNKNOWN")
    return market | {
        "question": f"{market['id']}/{answer['id']}",
        "title": f"{market['title']} {answer['text']}",
        "group": market["id"],
        "resolution": answer["resolution"] or ended,
        "resolutionTime": answer["resolutionTime"] or market["resolutionTime"],
        "resolutionProbability": answer["resolutionProbability"],
        # In a list, only a probability of 0 or 1 shows that an answer is resolved.
        "probability": None if answer["probability"] in (0, 1) else answer["probability"],
    }


def _outcomes(question: Row, answers: list[Row]) -> list[Row]:
    resolution, when = question["resolution"], question["resolutionTime"]
    if resolution is None:
        return []
    if resolution.upper() == "CANCEL":
        return paid(question, None, when)
    if options := question.get("options"):
        stated = replies.loaded(question["resolutions"], dict)
        stated = {resolution: 1} if resolution in options else stated
        payouts = {options[a["id"]]: stated.get(a["id"]) if stated else _payout(a) for a in answers}
    else:
        payouts = {} if (yes := _payout(question)) is None else {"yes": yes, "no": 1 - yes}
    won = {name: p for name, p in payouts.items() if isinstance(p, int | float) and 0 < p <= 100}
    return paid(question, won, when) if won else []


def _payout(claim: Row) -> float | None:
    """Unless the result is MKT, resolutionProbability is only the last price."""
    payouts = {"YES": 1, "NO": 0, "MKT": claim["resolutionProbability"]}
    return payouts.get(str(claim["resolution"]).upper())


def _last_prices(question: Row, answers: list[Row]) -> list[Row]:
    """Once a market is resolved, its probability may be its payout."""
    if question["resolution"] or not question["lastBetTime"]:
        return []
    prices = {"yes": question["probability"]}
    if options := question.get("options"):
        prices = {options[answer["id"]]: answer["probability"] for answer in answers}
    row = {
        "question": question["question"],
        "time": question["lastBetTime"],
        PLACE: question[PLACE],
    }
    return [row | {"outcome": name, "price": p} for name, p in prices.items() if p is not None]
