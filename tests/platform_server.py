"""A server on loopback that pages and fails as the four platforms are documented to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import platform_replies as made

NOT_FOUND = (404, {}, b'{"error": "not found"}')


class Exchange:
    """Lists are oldest first. `trouble(path, query)` may give a reply in place of the true one."""

    def __init__(self):
        self.markets, self.trades, self.histories, self.files = [], [], {}, {}
        self.resolutions, self.archived, self.cutoff = [], set(), made.iso(0)
        self.events, self.series = {}, {}  # Polymarket's markets by event; Kalshi's series by event
        self.page, self.asked, self.trouble = 7, [], lambda path, query: None
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.exchange, self.server.handle_error = self, lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, path, query):
        self.asked.append((path, query))
        if trouble := self.trouble(path, query):
            return trouble
        steps = [unquote(step) for step in path.split("/")[1:]]
        if path.endswith(".csv"):
            return 200, {}, self.files.get(path, b"<!DOCTYPE html><title>Not here</title>")
        for platform in (self._manifold, self._polymarket, self._kalshi):
            if (reply := platform(steps, query)) is not None:
                return 200, {}, json.dumps(reply).encode()
        return NOT_FOUND

    def _one(self, key, value):
        return next((market for market in self.markets if market.get(key) == value), None)

    def _cut(self, rows, cursor):
        start = int(cursor or 0)
        end = start + self.page
        return rows[start:end], start, str(end) if end < len(rows) else None

    def _manifold(self, steps, query):
        match steps:
            case ["market" | "slug" as key, name]:
                return self._one("id" if key == "market" else key, name)
            case ["search-markets"]:
                return [
                    {key: value for key, value in market.items() if key != "answers"}
                    for market in reversed(self.markets)
                    if market["isResolved"] == (query["filter"] == "resolved")
                    and query.get("term", "") in market["question"]
                    and market["createdTime"] < float(query.get("beforeTime", "inf"))
                ][: self.page]
            case ["bets"]:
                # `before` goes by the bet's time, and so skips others of the same moment.
                times = {bet["id"]: bet["createdTime"] for bet in self.trades}
                edge = times.get(query.get("before"), float("inf"))
                own = (b for b in reversed(self.trades) if b["contractId"] == query["contractId"])
                return [bet for bet in own if bet["createdTime"] < edge][: self.page]
        return None

    def _polymarket(self, steps, query):
        condition = query.get("condition_id", query.get("condition_ids"))
        match steps:
            case ["markets", "keyset"]:
                rows = [m for m in self.markets if m["closed"] == (query["closed"] == "true")]
                rows = [m for m in reversed(rows) if condition in (None, m["conditionId"])]
                rows, _, cursor = self._cut(rows, query.get("after_cursor"))
                return {"markets": rows, "next_cursor": cursor}
            case ["markets", "slug", slug]:
                return self._one("slug", slug)
            case ["events", "slug", slug] if slug in self.events:
                return {"id": "9", "slug": slug, "markets": self.events[slug]}
            case ["markets", number] if number.isdigit():
                return self._one("id", number)
            case ["public-search"]:
                rows = [m for m in self.markets if query["q"] in m["question"]]
                rows, _, more = self._cut(rows, (int(query["page"]) - 1) * self.page)
                events = [{"slug": "event", "markets": rows}]
                return {"events": events, "pagination": {"hasMore": bool(more)}}
            case ["v2", "trades"]:
                rows = [t for t in reversed(self.trades) if condition in (None, t["condition_id"])]
                rows = [t for t in rows if query.get("taker_only") == "false" or "maker" not in t]
                rows = [{key: t[key] for key in t if key != "maker"} for t in rows]
                return made.data(*self._cut(rows, query.get("cursor")))
            case ["v2", "prices-history"]:
                assert ("interval" in query) != ("start" in query)
                width = int(query.get("bucket_seconds", 43200))
                rows = self.histories.get(query["token_id"], [])
                rows = [p for p in rows if p["resolution_seconds"] in (0, width)]
                span = range(int(query.get("start", 0)), int(query.get("end", 2**40)))
                rows = [p for p in rows if p["timestamp"] in span]
                return made.data(*self._cut(rows, query.get("cursor")))
            case ["v2", "resolutions"]:
                return {"data": [r for r in self.resolutions if r["condition_id"] == condition]}
        return None

    def _series(self, event):
        return self.series.get(event, "KX")

    def _kalshi(self, steps, query):
        old = steps[0] == "historical"
        markets = [
            m for m in self.markets if "ticker" in m and (m["ticker"] in self.archived) == old
        ]
        match steps[old:]:
            case ["markets", "trades"] | ["trades"]:
                key, rows = "trades", [t for t in self.trades if t["ticker"] == query["ticker"]]
                rows = [t for t in rows if (t["created_time"] < self.cutoff) == old]
            case ["markets"]:
                key, settled = "markets", old or query["status"] == "settled"
                rows = [m for m in markets if (m["status"] == "finalized") == settled]
                rows = [m for m in rows if m["ticker"].startswith(query.get("series_ticker", ""))]
            case ["markets", ticker]:
                return next(({"market": m} for m in markets if m["ticker"] == ticker), None)
            case ["events", event] if not old:
                return {"event": {"event_ticker": event, "series_ticker": self._series(event)}}
            case ["series", series, _, ticker, _] if series != self._series(ticker):
                return None
            case [*_, ticker, "candlesticks"] if any(m["ticker"] == ticker for m in markets):
                assert query["period_interval"] in ("1", "60", "1440")
                span = range(int(query["start_ts"]), int(query["end_ts"]) + 1)
                rows = [c for c in self.histories[ticker] if c["end_period_ts"] in span]
                return {"ticker": ticker, "candlesticks": rows}
            case _:
                return None
        rows, _, cursor = self._cut(rows[::-1], query.get("cursor"))
        return {key: rows, "cursor": cursor or ""}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        status, headers, body = self.server.exchange.answer(url.path, dict(parse_qsl(url.query)))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
