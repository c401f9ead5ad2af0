"""The command line. Each command imports what it needs, so that `query` and `status` start at once."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zrstream.errors import AudioError, StoreError, UsageError, ZrstreamError

if TYPE_CHECKING:
    from zrstream.index import Archive

log = logging.getLogger("zrstream")
app = typer.Typer(
    help="Find the recurring words and the topics of untranscribed recordings, in any language.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

Option, Argument = typer.Option, typer.Argument
StoreDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="The store. [default: $ZRSTREAM_STORE, else the settings file's, else ./.zrstream]"),
]
Config = Annotated[
    Path | None,
    Option(metavar="FILE", help="The settings file. [default: $ZRSTREAM_CONFIG, else /etc/zrstream/zrstream.toml]"),
]
Folder = Annotated[Path | None, Argument(metavar="DIR", help="The folder of recordings. It is only read.")]
ModelDir = Annotated[
    Path | None, Option(metavar="DIR", help="A folder filled by `fetch-model`, in place of a download.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
TopicId = Annotated[int | None, Option(metavar="ID", help="A topic.")]
TermId = Annotated[int | None, Option(metavar="ID", help="A term.")]
Names = Annotated[list[str], Argument(metavar="FILE...", help="Names as `export files` prints them.")]


def _open(store: Path | None, config: Path | None, **flags: Any) -> "Archive":
    from zrstream.index import Archive
    from zrstream.service.settings import load_settings

    settings = load_settings(config, store=store, **flags)
    return Archive(settings.store, model=settings.model_source)


def _one_of(**options: object) -> None:
    if sum(value is not None for value in options.values()) != 1:
        raise UsageError("give one of " + ", ".join(f"--{name}" for name in options))


@app.command("index", help="Take in what is new in DIR, refresh, and print the topics.")
@app.command("watch", help="Run as a daemon: take in recordings as they come, and keep the topics fresh.")
def take_in(
    context: typer.Context,
    folder: Folder = None,
    topics: Annotated[int | None, Option(metavar="N", help="How many topics. [default: chosen from the audio]")] = None,
    topic_model: Annotated[str | None, Option(metavar="terms|plsa|lltm", help="[default: terms]")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Files read at once. [default: cores, up to 8]")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Read files on this Dask cluster.")] = None,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    from zrstream.service import daemon, display
    from zrstream.service.settings import load_settings

    flags = {"topics": topics, "topic_model": topic_model, "workers": workers, "cluster": cluster, "model": model}
    settings = load_settings(config, folder=folder, store=store, **flags)
    with daemon.open_archive(settings) as archive:
        if context.info_name == "watch":
            daemon.Daemon(archive, settings).run()
            return
        with _progress() as report:
            whole = daemon.index(archive, settings, report)
        display.show_topics(archive)
    if not whole:
        raise typer.Exit(AudioError.exit_code)


@contextmanager
def _progress() -> Iterator[Any]:
    """A line for each file, and on a terminal a bar under them."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    from zrstream.service.display import clock

    with Progress(
        BarColumn(), "{task.description}", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("starting", total=None)

        def report(line: str, done: int, total: int, eta_s: float) -> None:
            position = f"{done}/{total}, ETA {clock(eta_s, 0)}"
            print(line if sys.stderr.isatty() else f"[{position}] {line}", file=sys.stderr)
            bar.update(task, completed=done, total=total, description=position if done < total else "finding topics")

        yield report


@app.command()
def query(
    topic: TopicId = None,
    term: TermId = None,
    file: Annotated[str | None, Option(metavar="NAME", help="A recording and its timeline.")] = None,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Print the current topics, or one topic, term or file in detail."""
    from zrstream.service import display

    if (topic, term, file) != (None, None, None):
        _one_of(topic=topic, term=term, file=file)
    with _open(store, config) as archive:
        if topic is not None:
            display.print_json(archive.topic(topic)) if as_json else display.show_topic(archive.topic(topic), topic)
        elif term is not None:
            (display.print_json if as_json else display.show_term)(archive.term(term))
        elif file is not None:
            display.print_json(archive.file(file)) if as_json else display.show_file(archive, archive.file(file))
        else:
            display.print_json({"topics": archive.topics()}) if as_json else display.show_topics(archive)


@app.command()
def status(
    file: Annotated[str | None, Argument(help="Say why this file is in its state.")] = None,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Counts, backlog, speed, age of the topics and disk use."""
    from zrstream.service import display

    if file is not None:
        query(None, None, file, as_json, store, config)
        return
    with _open(store, config) as archive:
        display.print_json(archive.status()) if as_json else display.show_status(archive)


def _seconds(text: str) -> float:
    """Seconds, or a time as the tables print it."""
    parts = str(text).split(":")
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))


@app.command()
def search(
    audio: Annotated[str, Argument(help="A clip, any recording, or the name of one in the store.")],
    start: Annotated[float, Option(parser=_seconds, metavar="S", help="Seconds, or M:SS.")] = 0.0,
    end: Annotated[float | None, Option(parser=_seconds, metavar="S")] = None,
    limit: Annotated[int, Option(metavar="N", help="The most hits.")] = 20,
    as_json: Json = False,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Find where else a word or phrase is said."""
    from zrstream.service.display import clock, print_json, print_table

    with _open(store, config, model=model) as archive:
        hits = archive.search(audio, start, end, limit)
    if as_json:
        print_json({"hits": hits})
    elif hits:
        print_table(
            ["File", "Start", "End", "Score"], [(h.file, clock(h.start), clock(h.end), f"{h.score:.2f}") for h in hits]
        )
    else:
        print("Nothing like it was found.")


@app.command()
def export(
    kind: Annotated[
        str,
        Argument(
            help="files, links, terms, documents, passages, summaries, labels or history as CSV; elan, textgrid, audacity, webvtt, graphml or class."
        ),
    ],
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="Where to write. CSV goes to stdout without it.")
    ] = None,
    file: Annotated[list[str] | None, Option(metavar="NAME", help="Only this recording; may be repeated.")] = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a table as CSV, or files for other tools. Nothing is ever overwritten."""
    from zrstream.service.exports import KINDS, TABLES, export_files, export_table

    if (kind := kind.lower()) not in KINDS:
        raise UsageError(f"cannot export {kind}; the kinds are {', '.join(KINDS)}")
    if folder is None and (kind not in TABLES or file):
        raise UsageError(f"give a folder to write into: zrstream export {kind} DIR")
    with _open(store, config) as archive:
        if folder is None:
            export_table(archive.store, kind, sys.stdout)
        else:
            log.info("wrote %d file(s) in %s", len(export_files(archive, kind, folder, file or [])), folder)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder, or an earlier report to replace.")],
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a page on which the topics can be heard. It works offline."""
    from zrstream.service.report import write_report
    from zrstream.service.settings import load_settings

    with _open(store, config) as archive:
        print(write_report(archive, folder, load_settings(config).workers))


@app.command()
def audio(
    output: Annotated[Path, Argument(help="A new .wav, .flac, .mp3 or .opus file.")],
    topic: TopicId = None,
    term: TermId = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=5000, help="The most clips.")] = 50,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a topic's summary, or a term's occurrences, as one audio file with a cue list."""
    from zrstream.service.listening import write_medley

    _one_of(topic=topic, term=term)
    with _open(store, config) as archive:
        clips = archive.term(term).clips if term is not None else archive.topic(topic or 0).clips
        log.info("wrote %s and %s", output, write_medley(archive, clips[:limit], output))


@app.command()
def label(
    text: Annotated[str | None, Argument(help='The name, in any script; "" removes it.')] = None,
    topic: TopicId = None,
    term: TermId = None,
    hide: Annotated[bool | None, Option("--hide/--show", help="Keep a term out of topics and summaries.")] = None,
    table: Annotated[Path | None, Option("--import", metavar="CSV", help="Read what `export labels` writes.")] = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Name a topic or a term, or hide a term."""
    from zrstream.service.label_file import import_labels

    _one_of(topic=topic, term=term, **{"import": table})
    if (table is None) == (text is None and hide is None):
        raise UsageError("give a name, --hide or --show with --topic or --term, and nothing else with --import")
    with _open(store, config) as archive:
        if table is not None:
            log.info("imported %d label(s)", import_labels(archive.store, table))
        elif term is not None:
            log.info("labelled term %d", archive.label("term", term, text, hide))
        else:
            log.info("labelled topic %d", archive.label("topic", topic or 0, text, hide))


@app.command()
def forget(
    files: Names,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    undo: Annotated[bool, Option("--undo", help="Let forgotten files be taken in again.")] = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Withdraw recordings and their copies from every result. The audio files are not touched."""
    with _open(store, config) as archive:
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


@app.command()
def retry(
    files: Annotated[list[str] | None, Argument(metavar="[FILE...]", help="[default: every failed file]")] = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Queue failed files again."""
    with _open(store, config) as archive:
        log.info("queued %d file(s) for `zrstream watch` or `zrstream index`", archive.retry(*files or []))


@app.command()
def backup(folder: Annotated[Path, Argument(metavar="DIR")], store: StoreDir = None, config: Config = None) -> None:
    """Copy the store into a new folder, also while the daemon runs."""
    with _open(store, config) as archive:
        archive.backup(folder)


@app.command()
def check(store: StoreDir = None, config: Config = None) -> None:
    """Verify the store."""
    with _open(store, config) as archive:
        faults = archive.check()
    print("\n".join(faults) or "The store is sound.")
    if faults:
        raise StoreError("the store is damaged: restore a backup, or index the folder into a new store")


@app.command()
def fetch_model(
    folder: Annotated[Path, Argument(metavar="DIR")], store: Annotated[Path | None, Option(hidden=True)] = None
) -> None:
    """Download the acoustic model into DIR, for use with --model."""
    from zrstream.index import model

    model.fetch_model(folder)


def main() -> None:
    # Each process computes on one thread, so that `workers` alone decides how many cores are used.
    os.environ |= dict.fromkeys(ONE_THREAD, "1")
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
