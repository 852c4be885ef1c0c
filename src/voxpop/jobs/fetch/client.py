"""Requests to one platform: paced, retried, and limited in time and size."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import stamina

import voxpop
from voxpop.errors import InputError
from voxpop.notes import worded

ATTEMPTS = 7
TIMEOUT = 30.0  # Seconds of silence. A whole reply may take ten times as long.
LONGEST_WAIT = 600.0
MOST_BYTES = 64 * 2**20
MOST_REDIRECTS = 3
RESUME = "Run the same command later, and it goes on from here."

# Without a handler, each retry would print a bare line of stamina's own.
logging.getLogger("stamina").addHandler(logging.NullHandler())


class Unavailable(InputError):
    """The platform is not answering, so there is no point in asking for anything else."""


class Missing(InputError):
    """The platform has nothing at this address."""


class _Busy(Exception):
    def __init__(self, what: str, wait: float | None = None) -> None:
        super().__init__(what)
        self.wait = wait


class Client:
    def __init__(self, per_minute: float, waiting: Callable[[str], None]) -> None:
        agent = {"User-Agent": f"voxpop/{voxpop.__version__}"}
        self._http = httpx.Client(timeout=TIMEOUT, headers=agent)
        self._gap, self._next, self._waiting = 60 / per_minute, 0.0, waiting

    def close(self) -> None:
        self._http.close()

    def get(self, url: str, check: Callable[[bytes], Any]) -> bytes:
        """A reply's body. One for which `check` raises `ValueError` is asked for again."""
        retry = stamina.retry(
            on=self._again, attempts=ATTEMPTS, timeout=None, wait_initial=0.5, wait_max=30
        )
        try:
            return retry(self._once)(url, check)
        except (_Busy, httpx.HTTPError) as error:
            why = str(error).rstrip(".") or type(error).__name__
            raise Unavailable(f"Gave up on this address: {why}.", RESUME, file=url) from None

    def _again(self, error: BaseException) -> bool | float:
        if not isinstance(error, _Busy | httpx.TransportError | httpx.DecodingError):
            return False
        self._waiting(f"Trying again: {error}")
        wait = error.wait if isinstance(error, _Busy) else None
        return True if wait is None else wait <= LONGEST_WAIT and max(wait, 0.01)

    def _once(self, url: str, check: Callable[[bytes], Any]) -> bytes:
        request = self._http.build_request("GET", url)
        for _ in range(MOST_REDIRECTS + 1):
            time.sleep(max(self._next - time.monotonic(), 0))
            self._next = time.monotonic() + self._gap
            reply = self._http.send(request, stream=True)
            try:
                if reply.next_request is None:
                    return _body(reply, url, check)
            finally:
                reply.close()
            if not _same_site(request.url, reply.next_request.url):
                rule = f"This has moved to another site, {reply.next_request.url}."
                raise Unavailable(rule, worded("If you trust it, give it as --base-url."), file=url)
            request = reply.next_request
        raise InputError(
            "This address only leads to others.", worded("Check --base-url."), file=url
        )


def _same_site(old: httpx.URL, new: httpx.URL) -> bool:
    here, there = ((url.host.removeprefix("www."), url.port) for url in (old, new))
    return here == there and new.scheme in (old.scheme, "https")


def _body(reply: httpx.Response, url: str, check: Callable[[bytes], Any]) -> bytes:
    status = f"the server answered {reply.status_code} {reply.reason_phrase}".strip()
    if reply.status_code in (408, 425, 429) or reply.is_server_error:
        wait = _seconds(reply.headers.get("Retry-After", ""))
        raise _Busy(f"{status}, and asked for a wait of {wait:,.0f} s" if wait else status, wait)
    if not reply.is_success:
        kinds = {300: Missing, 404: Missing, 410: Missing, 401: Unavailable, 403: Unavailable}
        kind = kinds.get(reply.status_code, InputError)
        raise kind(f"T{status[1:]}.", worded("Check what was asked for, and --base-url."), file=url)
    body, deadline = bytearray(), time.monotonic() + 10 * TIMEOUT
    for chunk in reply.iter_bytes():
        body += chunk
        if len(body) > MOST_BYTES:
            rule = f"The reply is past the limit of {MOST_BYTES / 2**20:g} MiB."
            raise InputError(rule, worded("Check --base-url."), file=url)
        if time.monotonic() > deadline:
            raise _Busy("the reply took too long")
    try:
        check(bytes(body))
    except InputError:
        raise
    except ValueError:
        raise _Busy("the reply is not JSON, or is cut short") from None
    return bytes(body)


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds, or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
