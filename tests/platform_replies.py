"""Made-up records in the shapes that Manifold, Polymarket and Kalshi send."""

import json
from datetime import UTC, datetime

T0 = 1_700_000_000


def at(seconds):
    return datetime.fromtimestamp(T0 + seconds, UTC)


def iso(seconds):
    return at(seconds).isoformat().replace("+00:00", "Z")


def ms(seconds):
    return (T0 + seconds) * 1000


def manifold_market(name="m", resolution=None, **more):
    market = {"id": name, "question": f"Will {name}?", "outcomeType": "BINARY", "volume": 9}
    market |= {"mechanism": "cpmm-1", "createdTime": ms(0), "closeTime": ms(9000)}
    ended = {"resolution": resolution, "resolutionTime": ms(9500), "resolutionProbability": 0.6}
    return market | {"isResolved": bool(resolution)} | (ended if resolution else {}) | more


def bet(name="b", user="ann", outcome="YES", shares=10, amount=5, time=10, market="m", **more):
    return {
        **{"id": name, "userId": user, "contractId": market, "createdTime": ms(time)},
        **{"amount": amount, "shares": shares, "outcome": outcome, "isRedemption": False},
        **{"probBefore": 0.5, "probAfter": 0.5, "fees": {"creatorFee": 0, "platformFee": 0}},
        **more,
    }


def fill(shares, amount, time, matched=None, **more):
    row = {"shares": shares, "amount": amount, "timestamp": ms(time), "matchedBetId": matched}
    return row | more


def token(number, side):
    return f"{number}{side}".rjust(77, "7")


def gamma_market(number=1, prices=("1", "0"), outcomes=("Yes", "No"), closed=True, **more):
    return {
        **{"id": str(number), "conditionId": f"0x{number}", "slug": f"will-{number}"},
        **{"question": f"Will {number}?", "closed": closed, "volume": "9", "endDate": iso(5)},
        **{"outcomes": json.dumps(outcomes), "outcomePrices": json.dumps(prices)},
        **{"clobTokenIds": json.dumps([token(number, 0), token(number, 1)]), "updatedAt": iso(99)},
        **({"closedTime": f"{at(9000):%Y-%m-%d %H:%M:%S}+00"} if closed else {}),
        **more,
    }


def swap(user="0xa", side="BUY", index=0, size=20, price=0.6, time=10, number=1, **more):
    return {
        **{"proxy_wallet": user, "side": side, "token_id": token(number, index), "size": size},
        **{"condition_id": f"0x{number}", "price": price, "timestamp": T0 + time},
        **{"outcome": ("Yes", "No")[index], "transaction_hash": f"0x{time}", **more},
    }


def point(time, price, width=60):
    return {"timestamp": T0 + time, "price": price, "resolution_seconds": width}


def data(records, offset=0, cursor=None):
    paging = {"offset": offset, "has_more": bool(cursor), "next_cursor": cursor}
    return {"data": records, "pagination": paging}


def kalshi_market(ticker="KX-A", result="yes", **more):
    return {
        **{"ticker": ticker, "event_ticker": ticker, "title": f"Will {ticker}?", "result": result},
        **{"status": "finalized" if result else "active", "volume_fp": "9.00"},
        **{"open_time": iso(0), "close_time": iso(9000), "settlement_ts": iso(9500), **more},
    }


def match(name="t", ticker="KX-A", side="yes", price="0.7000", count="10.00", time=10):
    row = {"trade_id": name, "ticker": ticker, "taker_outcome_side": side, "count_fp": count}
    return row | {"yes_price_dollars": price, "created_time": iso(time)}


def own_fill(time, action, side, yes_price, count=10, **more):
    row = {"trade_id": f"f{time}", "ticker": "KX-A", "action": action, "side": side, "count": count}
    return row | {"yes_price": yes_price, "created_time": iso(time)} | more


def candle(time, **price):
    return {"end_period_ts": T0 + time, "price": price}
