"""Headings that change what a row means, such as an order's status or a betting line."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from voxpop.tables.headings import plain


class Qualifier(NamedTuple):
    tables: str  # Where it counts; elsewhere it is a further column like any other.
    headings: str  # The first of these that a file has is taken.
    like: str = "(?!)"  # Failing those, the first whose plain heading fits this pattern.


_PERIOD = "(is|was|week|period|month|day|date|data|value|count|flag|report(ing)?)*"
_PEOPLE = "(vote|voter|ballot|people|person|respondent|response|tally)s?"

QUALIFIERS = {
    # Only an order that was filled is a trade.
    "status": Qualifier(
        "trades",
        "status order_status trade_status fill_status execution_status tx_status "
        "transaction_status state order_state success successful is_filled executed",
        "(order|fill|execution|tx|transaction)(result|state)|execution",
    ),
    "cancelled": Qualifier(
        "trades",
        "cancelled canceled is_error",
        "(is|was|order|trade)*(cancell?ed|void(ed)?|rejected|failed|reverted|busted)(flag)?",
    ),
    # Its rows may be updates of one order.
    "order": Qualifier("trades", "order_id order_no order_number order_hash client_order_id"),
    "filled shares": Qualifier(
        "trades",
        "filled filled_shares filled_size filled_quantity filled_qty fill_count size_matched "
        "shares_filled quantity_filled executed_quantity executed_qty filled_contracts "
        "filled_count contracts_filled size_filled qty_filled fill_size fill_qty fill_quantity "
        "matched_size matched executed_size executed_shares cum_qty",
    ),
    "filled price": Qualifier(
        "trades", "fill_price filled_price avg_fill_price average_fill_price filled_avg_price"
    ),
    # Shares times price, which shows whose price that is.
    "cost": Qualifier("trades", "cost amount usdc_size total_cost total notional spent paid"),
    "unit of the fee": Qualifier("trades", "fee_unit fee_units fee_currency fee_asset"),
    "fee in cents": Qualifier(
        "trades",
        "fee_cents fees_cents commission_cents fee_in_cents fees_in_cents fee_paid_cents "
        "total_fee_cents total_fees_cents taker_fee_cents taker_fees_cents",
    ),
    "fee for the row": Qualifier(
        "trades",
        "fee_dollars fees_dollars fee_usd fees_usd fee_usdc fee_paid fees_paid fee_amount fee_cost "
        "total_fee total_fees trading_fee transaction_fee taker_fee taker_fees taker_fees_dollars "
        "trading_fees transaction_fees exchange_fee platform_fee commissions commission_usd "
        "commission_paid",
    ),
    "fee per share": Qualifier(
        "trades",
        "fee_per_contract fee_per_share fees_per_contract commission_per_contract fees_per_share "
        "commission_per_share per_contract_fee per_share_fee fee_per_unit fee_per_contract_usd "
        "fee_per_contract_dollars",
    ),
    "fee per share in cents": Qualifier(
        "trades",
        "fee_per_contract_cents fee_per_share_cents fee_cents_per_contract fee_cents_per_share",
    ),
    "fee rate": Qualifier("trades", "fee_rate commission_rate"),
    "fee rate in percent": Qualifier(
        "trades", "fee_percent fees_percent fee_rate_percent fee_percentage commission_percent"
    ),
    "fee rate in basis points": Qualifier(
        "trades", "fee_rate_bps fee_bps fees_bps commission_bps fee_basis_points"
    ),
    # Each line is a market of its own.
    "line": Qualifier(
        "odds prices forecasts",
        "point line handicap hcap spread point_spread total_line goal_line points total strike",
        "(ou|overunder|ah|asian|handicap|hcp|totals?|points?|goals?|runs?|puck|spread|line){1,3}",
    ),
    # A row stands for this many people.
    "count": Qualifier(
        "ballots forecasts estimates",
        "count votes voters ballots n freq frequency number_of_votes num_votes n_votes vote_count "
        "number_of_voters num_voters n_voters number_of_ballots num_ballots ballot_count "
        "respondents multiplicity",
        f"(total|number|num|no|n)?(of)?{_PEOPLE}(count|cast|total)?",
    ),
    # Below zero, the item was returned.
    "quantity": Qualifier(
        "baskets",
        "quantity qty units count quantity_sold units_sold qty_sold quantity_ordered qty_ordered "
        "order_quantity order_qty item_quantity item_qty pieces number",
    ),
    # The period is not over, so its figure is not yet the whole.
    "partial": Qualifier(
        "streams", "partial", f"{_PERIOD}(partial|incomplete|suppressed|masked|redacted){_PERIOD}"
    ),
    "complete": Qualifier("streams", "complete", f"{_PERIOD}(complete|full){_PERIOD}"),
    "days": Qualifier(
        "streams", "n_days num_days", "days(reported|reporting|covered|observed|inweek|withdata)"
    ),
    # When a value, or its revision, came out.
    "issue": Qualifier(
        "streams",
        "issue issued issued_at issue_week report_date reported_at reported_on version",
        "(date|week|data|first)?(of)?(issued?|publish(ed)?|publication|pub|released?|vintage|asof)"
        "(date|week|time|day|on|at)?",
    ),
}
# With --column, any heading can play one of these parts.
NAMEABLE = (
    "status",
    "cancelled",
    "filled",
    "line",
    "count",
    "quantity",
    "partial",
    "complete",
    "issue",
)


def qualifier(role: str, headings: Iterable[str]) -> str | None:
    """The heading that plays this part, if any. Whoever honours it tells `Source.use`."""
    free = {plain(heading): heading for heading in [*headings][::-1]}
    _, words, like = QUALIFIERS[role]
    alike = [word for word in free if re.fullmatch(like, word)][::-1]
    return next(filter(None, (free.get(plain(word)) for word in (*words.split(), *alike))), None)
