"""What every request must pass before anything is asked of the archive, and what every answer carries."""

import ipaddress
import time
from collections.abc import Collection, Hashable

from starlette.exceptions import HTTPException
from starlette.requests import Request

from zrstream.service.web.page import policy

RATE, BURST = 100, 1000  # requests a second, and at once, for one link from one address
MAX_CALLERS = 10_000


def headers() -> dict[str, str]:
    """Nothing is cached, framed, or embedded in another site."""
    return {
        "Cache-Control": "no-store",
        "Content-Security-Policy": policy(live=True) + "; frame-ancestors 'none'",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }


def check_host(request: Request, names: Collection[str]) -> None:
    """Another site can point a name of its own at this machine, but not a number."""
    try:
        host = request.url.hostname or ""
        if host not in ("localhost", *names):
            ipaddress.ip_address(host)
    except ValueError:
        raise HTTPException(421, "this server does not go by that name: start it with --name HOST") from None


def check_origin(request: Request) -> None:
    """Only the page itself, or a program that is no browser, may ask."""
    host, sent = request.headers.get("host"), request.headers.get
    foreign = sent("origin") not in (None, f"http://{host}", f"https://{host}")
    if foreign or sent("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise HTTPException(403, "requests from other sites are refused")
    if request.method == "POST" and sent("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "send application/json")


class Pace:
    """A leaky bucket for each caller."""

    def __init__(self) -> None:
        self._empty_at: dict[Hashable, float] = {}

    def charge(self, caller: Hashable, cost: int) -> None:
        now = time.monotonic()
        if (empty_at := max(now, self._empty_at.get(caller, now)) + cost / RATE) > now + BURST / RATE:
            raise HTTPException(429, "too many requests: wait a moment", {"Retry-After": "1"})
        self._empty_at.pop(caller, None)
        self._empty_at[caller] = empty_at
        if len(self._empty_at) > MAX_CALLERS:
            del self._empty_at[next(iter(self._empty_at))]
