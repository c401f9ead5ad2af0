"""Commands that ask about, play, name and export what the store holds."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.options import Config, Json, ModelDir, StoreDir, TermId, TopicId, one_of, open_store

log = logging.getLogger(__name__)


def query(
    topic: TopicId = None,
    term: TermId = None,
    file: Annotated[str | None, Option(metavar="NAME", help="A recording and its timeline.")] = None,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Print the current topics, or one topic, term or file in detail."""
    from zrstream.service.commands import display

    if (topic, term, file) != (None, None, None):
        one_of(topic=topic, term=term, file=file)
    with open_store(store, config) as archive:
        if topic is not None:
            display.print_json(archive.topic(topic)) if as_json else display.show_topic(archive.topic(topic), topic)
        elif term is not None:
            (display.print_json if as_json else display.show_term)(archive.term(term))
        elif file is not None:
            display.print_json(archive.file(file)) if as_json else display.show_file(archive, archive.file(file))
        else:
            display.print_json({"topics": archive.topics()}) if as_json else display.show_topics(archive)


def status(
    file: Annotated[str | None, Argument(help="Say why this file is in its state.")] = None,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Counts, backlog, speed, age of the topics and disk use."""
    from zrstream.service.commands import display

    if file is not None:
        query(None, None, file, as_json, store, config)
        return
    with open_store(store, config) as archive:
        display.print_json(archive.status()) if as_json else display.show_status(archive)


def _seconds(text: str) -> float:
    """Seconds, or a time as the tables print it."""
    parts = str(text).split(":")
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))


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
    from zrstream.service.commands.display import clock, print_json, print_table

    with open_store(store, config, model=model) as archive:
        hits = archive.search(audio, start, end, limit)
    if as_json:
        print_json({"hits": hits})
    elif hits:
        print_table(
            ["File", "Start", "End", "Score"], [(h.file, clock(h.start), clock(h.end), f"{h.score:.2f}") for h in hits]
        )
    else:
        print("Nothing like it was found.")


def export(
    kind: Annotated[
        str,
        Argument(
            help="files, links, terms, documents, passages, summaries, labels or history as CSV; "
            "elan, textgrid, audacity, webvtt, graphml or class."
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
    from zrstream.service.export.exports import KINDS, TABLES, export_files, export_table

    if (kind := kind.lower()) not in KINDS:
        raise UsageError(f"cannot export {kind}; the kinds are {', '.join(KINDS)}")
    if folder is None and (kind not in TABLES or file):
        raise UsageError(f"give a folder to write into: zrstream export {kind} DIR")
    with open_store(store, config) as archive:
        if folder is None:
            export_table(archive.store, kind, sys.stdout)
        else:
            log.info("wrote %d file(s) in %s", len(export_files(archive, kind, folder, file or [])), folder)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder, or an earlier report to replace.")],
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a page on which the topics can be heard. It works offline."""
    from zrstream.service.settings import load_settings
    from zrstream.service.web.report import write_report

    with open_store(store, config) as archive:
        print(write_report(archive, folder, load_settings(config).workers))


def audio(
    output: Annotated[Path, Argument(help="A new .wav, .flac, .mp3 or .opus file.")],
    topic: TopicId = None,
    term: TermId = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=5000, help="The most clips.")] = 50,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a topic's summary, or a term's occurrences, as one audio file with a cue list."""
    from zrstream.service.export.listening import write_medley

    one_of(topic=topic, term=term)
    with open_store(store, config) as archive:
        clips = archive.term(term).clips if term is not None else archive.topic(topic or 0).clips
        log.info("wrote %s and %s", output, write_medley(archive, clips[:limit], output))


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
    from zrstream.service.commands.label_file import import_labels

    one_of(topic=topic, term=term, **{"import": table})
    if (table is None) == (text is None and hide is None):
        raise UsageError("give a name, --hide or --show with --topic or --term, and nothing else with --import")
    with open_store(store, config) as archive:
        if table is not None:
            log.info("imported %d label(s)", import_labels(archive.store, table))
        elif term is not None:
            log.info("labelled term %d", archive.label("term", term, text, hide))
        else:
            log.info("labelled topic %d", archive.label("topic", topic or 0, text, hide))
