"""Commands that fill the store and look after it."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from zrstream.errors import AudioError, StoreError, UsageError
from zrstream.service.commands.options import Config, Folder, ModelDir, Names, StoreDir, open_store

log = logging.getLogger(__name__)


def take_in(
    context: typer.Context,
    folder: Folder = None,
    topics: Annotated[int | None, Option(metavar="N", help="How many topics. [default: chosen from the audio]")] = None,
    topic_model: Annotated[str | None, Option(metavar="terms|plsa|lltm", help="[default: terms]")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Files read at once. [default: cores, up to 8]")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Read files on this Dask cluster.")] = None,
    frontend: Annotated[
        str | None,
        Option(metavar="whisper|sou", help="sou needs no download. [default: the store's, else whisper]"),
    ] = None,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    from zrstream.service.commands import display
    from zrstream.service.daemon import loop
    from zrstream.service.settings import load_settings

    flags = {"topics": topics, "topic_model": topic_model, "workers": workers, "cluster": cluster, "model": model}
    settings = load_settings(config, folder=folder, store=store, frontend=frontend, **flags)
    with loop.open_archive(settings) as archive:
        if context.info_name == "watch":
            loop.Daemon(archive, settings).run()
            return
        with _progress() as report:
            whole = loop.index(archive, settings, report)
        display.show_topics(archive)
    if not whole:
        raise typer.Exit(AudioError.exit_code)


@contextmanager
def _progress() -> Iterator[Any]:
    """A line for each file, and on a terminal a bar under them."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    from zrstream.service.commands.display import clock

    with Progress(
        BarColumn(), "{task.description}", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("starting", total=None)

        def report(line: str, done: int, total: int, eta_s: float) -> None:
            position = f"{done}/{total}, ETA {clock(eta_s, 0)}"
            print(line if sys.stderr.isatty() else f"[{position}] {line}", file=sys.stderr)
            bar.update(task, completed=done, total=total, description=position if done < total else "finding topics")

        yield report


def forget(
    files: Names,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    undo: Annotated[bool, Option("--undo", help="Let forgotten files be taken in again.")] = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Withdraw recordings and their copies from every result. The audio files are not touched."""
    with open_store(store, config) as archive:
        if undo:
            archive.unforget(*files)
            log.info("queued again")
            return
        print("\n".join(archive.affected(*files)))
        if not yes:
            if not sys.stdin.isatty():
                raise UsageError("nothing was forgotten: give --yes to withdraw the files above")
            typer.confirm("Withdraw these?", abort=True, err=True)
        archive.forget(*files)
    log.info("forgotten; earlier reports, exports and backups still hold them, as may the store's freed pages")


def retry(
    files: Annotated[list[str] | None, Argument(metavar="[FILE...]", help="[default: every failed file]")] = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Queue failed files again."""
    with open_store(store, config) as archive:
        log.info("queued %d file(s) for `zrstream watch` or `zrstream index`", archive.retry(*files or []))


def backup(folder: Annotated[Path, Argument(metavar="DIR")], store: StoreDir = None, config: Config = None) -> None:
    """Copy the store into a new folder, also while the daemon runs."""
    with open_store(store, config) as archive:
        archive.backup(folder)


def check(store: StoreDir = None, config: Config = None) -> None:
    """Verify the store."""
    with open_store(store, config) as archive:
        faults = archive.check()
    print("\n".join(faults) or "The store is sound.")
    if faults:
        raise StoreError("the store is damaged: restore a backup, or index the folder into a new store")


def fetch_model(
    folder: Annotated[Path, Argument(metavar="DIR")], store: Annotated[Path | None, Option(hidden=True)] = None
) -> None:
    """Download the acoustic model into DIR, for use with --model."""
    from zrstream.index.ingest import model

    model.fetch_model(folder)
