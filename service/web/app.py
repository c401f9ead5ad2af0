"""The live page's web application: every request is checked here, and only then handed to its route."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial

import anyio
import msgspec
from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from zrstream.errors import AudioError, UsageError, ZrstreamError
from zrstream.index import Deck, Resident
from zrstream.service.web import browsing, deciding, guard, searching, sound
from zrstream.service.web.chores import keep_house, warm_up
from zrstream.service.web.invitations import Invitations
from zrstream.service.web.page import page_html
from zrstream.service.web.routes import COSTS, THREADS, ConflictError, Route, Visit
from zrstream.service.web.shown import as_json

log = logging.getLogger(__name__)

ROUTES = (*browsing.ROUTES, *sound.ROUTES, *searching.ROUTES, *deciding.ROUTES)
MAX_BODY_BYTES = 8_000_000
COOKIE_S = 90 * 86_400
BODY_S = 60
UNREADABLE = "that sound cannot be read now: tell the archive's curator"


class Site:
    def __init__(self, archive: Resident, invitations: Invitations, names: Collection[str]) -> None:
        self._archive, self._invitations, self._names = archive, invitations, [name.lower() for name in names]
        self._deck, self._pace = Deck(), guard.Pace()
        self._lanes = {lane: anyio.CapacityLimiter(threads) for lane, threads in THREADS.items()}

    def application(self) -> Starlette:
        routes = [routing.Route("/", partial(self._guarded, self._enter))] + [
            routing.Route(each.path, partial(self._guarded, partial(self._serve, each)), methods=[each.method])
            for each in ROUTES
        ]
        return Starlette(routes=routes, lifespan=self._running)

    @asynccontextmanager
    async def _running(self, _: Starlette) -> AsyncIterator[None]:
        async with anyio.create_task_group() as chores:
            chores.start_soon(
                partial(anyio.to_thread.run_sync, warm_up, self._archive, limiter=self._lanes["searching"])
            )
            chores.start_soon(keep_house, self._archive, self._deck)
            yield
            chores.cancel_scope.cancel()
        self._deck.close_idle(0)

    async def _guarded(self, respond: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
        try:
            guard.check_host(request, self._names)
            response = await respond(request)
        except HTTPException as refusal:
            response = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
        response.headers.update(guard.headers())
        return response

    async def _enter(self, request: Request) -> Response:
        """The page holds nothing of the archive. A link's key moves from the address into a cookie."""
        self._pace.charge(_address(request), 1)
        if (key := request.query_params.get("key")) is None:
            return HTMLResponse(page_html())
        if self._invitations.of(key) is None:
            return RedirectResponse("./#/refused", 303)
        response, secure = RedirectResponse("./", 303), request.url.scheme == "https"
        response.set_cookie(_cookie(request), key, COOKIE_S, secure=secure, httponly=True, samesite="strict")
        return response

    async def _serve(self, route: Route, request: Request) -> Response:
        guard.check_origin(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        invitation = self._invitations.of(bearer if scheme == "Bearer" else request.cookies.get(_cookie(request), ""))
        if invitation is None:
            self._pace.charge(_address(request), 1)
            raise HTTPException(401, "this archive is private: open the link that its curator gave you")
        self._pace.charge((_address(request), invitation), COSTS[route.lane])
        if route.role == "curator" and invitation.role != "curator":
            raise HTTPException(403, "only a curator may do that")
        asked = await _arguments(route, request)

        def answer() -> Response:
            with self._archive.in_use():
                reader = self._archive if invitation.role == "curator" else self._archive.public
                found = route.answer(Visit(invitation.role, reader, self._deck, request.headers), asked)
            return found if isinstance(found, Response) else Response(as_json(found), media_type="application/json")

        try:
            return await anyio.to_thread.run_sync(answer, limiter=self._lanes[route.lane])
        except ConflictError as error:
            return JSONResponse({"error": str(error), "now": error.now}, 409)
        except UsageError as error:
            raise HTTPException(400, str(error).partition("; `zrstream")[0]) from error  # no advice for a terminal
        except AudioError as error:
            raise HTTPException(400, str(error) if invitation.role == "curator" else UNREADABLE) from error
        except (ZrstreamError, OSError) as error:  # these name the server's own files
            log.error("%s: %s", route.path, error)
            told = str(error) if invitation.role == "curator" else "the archive cannot answer now: tell its curator"
            raise HTTPException(503, told) from error


async def _arguments(route: Route, request: Request) -> msgspec.Struct:
    try:
        if route.method == "GET":
            return msgspec.convert(dict(request.query_params), route.arguments, strict=False)
        body = bytearray()
        with anyio.fail_after(BODY_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, f"a request is at most {MAX_BODY_BYTES // 10**6} MB")
        return msgspec.json.decode(body, type=route.arguments)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HTTPException(400, f"that address or request is not valid: {error}") from error
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "the request did not arrive whole") from error


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _cookie(request: Request) -> str:
    """Browsers share cookies between ports, and two archives may be served on one machine."""
    return f"zrstream-{request.url.port or 0}"
