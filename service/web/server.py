"""`zrstream serve`: listening on a port until SIGTERM or Ctrl-C."""

import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from zrstream.errors import UsageError
from zrstream.index import Resident
from zrstream.service.daemon.notify import Notifier
from zrstream.service.web.apart import abandon
from zrstream.service.web.app import Site
from zrstream.service.web.invitations import Invitations, link

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 500
GRACE_S = 60  # for the requests in hand
SWITCH_S = 0.0005  # decoding gives up Python's lock at every packet, and waits this long for it behind a busy thread


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        abandon()
        await super().shutdown(sockets)


def serve(archive: Resident, host: str, port: int, names: list[str], tell: Callable[[str], object] | None) -> None:
    """`tell` is given a link for a curator and one for listeners, which last as long as this does."""
    invitations = Invitations(archive.path)
    config = uvicorn.Config(
        Site(archive, invitations, [host, socket.gethostname(), *names]).application(),
        ws="none",
        log_config=None,
        access_log=False,  # addresses hold keys, names and words
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=GRACE_S,
    )
    notifier = Notifier()
    os.environ["PYTHONSAFEPATH"] = "1"  # the processes that fit topics import nothing from the current folder
    sys.setswitchinterval(SWITCH_S)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _listening(host, port) as listener:
        bound, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        shown = (names or [socket.gethostname()])[0] if bound.is_unspecified else host
        address = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        log.info("serving %s on port %d", archive.path, port)
        if not bound.is_loopback:
            log.warning("others on this network can read the links and the sound: docs/serve.md shows how to use TLS")
        if tell:
            tell(f"Curator:   {link(address, invitations.add_passing('curator'))}")
            tell(f"Listeners: {link(address, invitations.add_passing('listener'))}")
        notifier.send("READY=1")
        _Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise UsageError(f"cannot listen on {host}, port {port} ({reason}): give another --host or --port") from error
