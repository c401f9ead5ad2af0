"""Commands that fill the store and look after it."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from zrstream.errors import AudioError, DamageError
from zrstream.service.commands.curating import advise
from zrstream.service.commands.options import Config, Folder, ModelDir, StoreDir, Yes, confirm, open_store

log = logging.getLogger(__name__)

Workers = Annotated[int | None, Option(metavar="N", help="Files read at once. [default: cores, up to 8]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Read files on this Dask cluster.")]
Frontend = Annotated[
    str | None, Option(metavar="whisper|sou", help="sou needs no download. [default: the store's, else whisper]")
]


def take_in(
    context: typer.Context,
    folder: Folder = None,
    topics: Annotated[str | None, Option(metavar="N|auto", help="How many topics. [default: as last given]")] = None,
    topic_model: Annotated[str | None, Option(metavar="terms|plsa|lltm", help="[default: terms]")] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    frontend: Frontend = None,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    from zrstream.service.commands import outline
    from zrstream.service.daemon import loop, once, watch
    from zrstream.service.settings import load_settings

    count = int(topics) if topics and topics.isdecimal() else topics
    flags = {"topics": count, "topic_model": topic_model, "workers": workers, "cluster": cluster, "model": model}
    settings = load_settings(config, folder=folder, store=store, frontend=frontend, **flags)
    with loop.open_archive(settings) as archive:
        if context.info_name == "watch":
            watch.Daemon(archive, settings).run()
            return
        with _progress() as report:
            whole = once.index(archive, settings, report)
        outline.show_topics(archive)
        advise(archive)
    if not whole:
        raise typer.Exit(AudioError.exit_code)


def reindex(
    folder: Folder = None,
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Go on without recordings whose audio is gone.")
    ] = False,
    workers: Workers = None,
    cluster: Cluster = None,
    frontend: Frontend = None,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Read the audio again under the current acoustic model, carry every decision over, and swap when done."""
    from zrstream.index import Archive
    from zrstream.service.commands import outline
    from zrstream.service.daemon import once
    from zrstream.service.settings import load_settings

    settings = load_settings(
        config, folder=folder, store=store, workers=workers, cluster=cluster, model=model, frontend=frontend
    )
    Archive(settings.store).close()  # it must exist
    with Archive(settings.store, settings.folder, **settings.archive_options) as archive:
        with _progress() as report:
            archive.reindex(drop_missing, lambda fresh: once.take_in(fresh, settings, report))
        outline.show_topics(archive)
        advise(archive)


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


def restore(
    folder: Annotated[Path, Argument(metavar="DIR", help="A backup.")],
    yes: Yes = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Verify a backup and put it in the store's place. Later withdrawals and restrictions stay."""
    from zrstream.index import Archive
    from zrstream.service.settings import load_settings

    def ask(warning: str) -> None:
        log.info("%s", warning)
        if not yes:
            confirm("Restore it?", "nothing was restored: give --yes")

    Archive.recover(load_settings(config, store=store).store, folder, ask)
    log.info("restored; `zrstream index`, or the daemon, takes in what has arrived since")


def check(store: StoreDir = None, config: Config = None) -> None:
    """Verify the store, or a backup."""
    from zrstream.index import Archive
    from zrstream.service.settings import load_settings

    faults = Archive.verify(path := load_settings(config, store=store).store)
    print("\n".join(faults) or "The store is sound.")
    if faults:
        raise DamageError(faults[0], path)


def fetch_model(
    folder: Annotated[Path, Argument(metavar="DIR")], store: StoreDir = None, config: Config = None
) -> None:
    """Download the acoustic model into DIR, for use with --model."""
    from zrstream import index

    index.fetch_model(folder)
