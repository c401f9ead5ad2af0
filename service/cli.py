"""The entry point. Each command imports what it needs, so that `query` and `status` start at once."""

import gc
import logging
import os
import sys
from collections.abc import Callable

import typer

from zrstream.errors import ZrstreamError
from zrstream.service.commands import admin, catalogue, consent, curating, export, related, user, web, words

log = logging.getLogger("zrstream")
app = typer.Typer(
    help="Find the recurring words and the topics of untranscribed recordings, in any language.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


app.command("index", help="Take in what is new in DIR, refresh, and print the topics.")(admin.take_in)
app.command("watch", help="Run as a daemon: take in recordings as they come, and keep the topics fresh.")(admin.take_in)
COMMANDS: tuple[Callable[..., None], ...] = (
    *(user.query, user.status, *words.COMMANDS, related.related, *web.COMMANDS, user.audio, *export.COMMANDS),
    *catalogue.COMMANDS,
    *(curating.label, curating.merge, curating.split, curating.assign, curating.undo, consent.forget, consent.restrict),
    *(admin.retry, admin.backup, admin.restore, admin.check, admin.reindex, admin.fetch_model),
)
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    if os.name == "nt":
        sys.exit(
            "zrstream needs Linux or macOS: on Windows, install it in WSL (https://learn.microsoft.com/windows/wsl/install)"
        )
    # Each process computes on one thread, so that `workers` alone decides how many cores are used.
    os.environ |= dict.fromkeys(ONE_THREAD, "1")
    gc.set_threshold(50_000)  # collections would be a fifth of the time that imports take
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    try:
        app()
    except ZrstreamError as error:
        log.error("zrstream: %s", error)
        sys.exit(error.exit_code)
    except OSError as error:
        log.error("zrstream: %s", error)
        sys.exit(1)
    finally:
        gc.freeze()  # or the last collection takes half a second
