"""Commands that ask about, play and export what the store holds."""

import logging
import sys
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.curating import advise
from zrstream.service.commands.options import (
    BroadId,
    CollectionId,
    Config,
    Doubtful,
    End,
    Everything,
    Json,
    ModelDir,
    Public,
    Start,
    StoreDir,
    TermId,
    TopicId,
    one_of,
    open_store,
)

log = logging.getLogger(__name__)


def query(
    topic: TopicId = None,
    term: TermId = None,
    file: Annotated[str | None, Option(metavar="NAME", help="A recording and its timeline.")] = None,
    collection: CollectionId = None,
    broad: BroadId = None,
    since: Annotated[
        date | None, Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help="What is new or growing.")
    ] = None,
    as_json: Json = False,
    doubtful: Doubtful = False,
    public: Public = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Print the current topics, or one topic, term or file in detail."""
    from zrstream.service.commands import display, outline

    chosen = {"topic": topic, "term": term, "file": file, "collection": collection, "broad": broad, "since": since}
    if any(value is not None for value in chosen.values()):
        one_of(**chosen)
    with open_store(store, config) as archive:
        reader = archive.public if public else archive
        if topic is not None:
            display.print_json(reader.topic(topic)) if as_json else display.show_topic(reader.topic(topic), topic)
        elif term is not None:
            (display.print_json if as_json else display.show_term)(reader.term(term, doubtful))
        elif file is not None:
            display.print_json(reader.file(file)) if as_json else display.show_file(reader, reader.file(file))
        elif since is not None:
            display.print_json({"topics": reader.since(since)}) if as_json else outline.show_growth(reader.since(since))
        else:
            (outline.print_topics if as_json else outline.show_topics)(reader, collection, broad)
            if not (public or as_json):
                advise(archive)


def status(
    file: Annotated[str | None, Argument(help="Say why this file is in its state.")] = None,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Counts, backlog, speed, age of the topics and disk use."""
    from zrstream.service.commands import display

    if file is not None:
        query(file=file, as_json=as_json, store=store, config=config)
        return
    with open_store(store, config) as archive:
        display.print_json(archive.status()) if as_json else display.show_status(archive)


def search(
    audio: Annotated[str, Argument(help="A clip, any recording, or the name of one in the store.")],
    start: Start = None,
    end: End = None,
    channel: Annotated[str, Option(metavar="NAME", help="Where the file has several, as results name it.")] = "",
    public: Public = False,
    limit: Annotated[int, Option(metavar="N", help="The most hits.")] = 20,
    as_json: Json = False,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Find where else a word or phrase is said."""
    from zrstream.service.commands.display import clock, heard_in, print_json, print_table

    with open_store(store, config, model=model) as archive:
        hits = (archive.public if public else archive).search(audio, start or 0.0, end, limit, channel)
    if as_json:
        print_json({"hits": hits})
    elif hits:
        print_table(
            ["File", "Start", "End", "Score"],
            [(heard_in(h.file, h.channel), clock(h.start), clock(h.end), f"{h.score:.2f}") for h in hits],
        )
    else:
        print("Nothing like it was found.")


def export(
    kind: Annotated[
        str,
        Argument(
            help="files, topics, voices, links, terms, "
            "documents, passages, summaries, related, labels, history or decisions as CSV; "
            "elan, textgrid, audacity, webvtt, graphml or class."
        ),
    ],
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="Where to write. CSV goes to stdout without it.")
    ] = None,
    file: Annotated[list[str] | None, Option(metavar="NAME", help="Only this recording; may be repeated.")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="For `related`: so many a recording. [default: 10]")] = None,
    public: Public = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a table as CSV, or files for other tools. Nothing is ever overwritten."""
    from zrstream.index import TABLES
    from zrstream.service.export.exports import KINDS, export_files, export_table

    if (kind := kind.lower()) not in KINDS:
        raise UsageError(f"cannot export {kind}; the kinds are {', '.join(KINDS)}")
    if limit is not None and kind != "related":
        raise UsageError("--limit goes with related")
    if folder is None and (kind not in TABLES or file):
        raise UsageError(f"give a folder to write into: zrstream export {kind} DIR")
    with open_store(store, config) as archive:
        reader = archive.public if public else archive
        if folder is None:
            export_table(reader, kind, sys.stdout, limit)
        else:
            log.info("wrote %d file(s) in %s", len(export_files(reader, kind, folder, file or [], limit)), folder)
        if kind == "labels" and not public:
            advise(archive)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder, or an earlier report to replace.")],
    everything: Everything = False,
    partial: Annotated[bool, Option("--partial", help="Write it even if most of the audio cannot be read.")] = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a page on which the topics can be heard. It works offline."""
    from zrstream.service.settings import load_settings
    from zrstream.service.web.report import write_report

    with open_store(store, config) as archive:
        print(write_report(archive if everything else archive.public, folder, load_settings(config).workers, partial))


def audio(
    output: Annotated[Path, Argument(help="A new .wav, .flac, .mp3 or .opus file.")],
    topic: TopicId = None,
    term: TermId = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=5000, help="The most clips.")] = 50,
    doubtful: Doubtful = False,
    everything: Everything = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a topic's summary, or a term's occurrences, as one audio file with a cue list."""
    from zrstream.service.export.listening import write_medley

    one_of(topic=topic, term=term)
    with open_store(store, config) as archive:
        reader = archive if everything else archive.public
        clips = reader.term(term, doubtful).clips if term is not None else reader.topic(topic or 0).clips
        if not clips:
            raise UsageError("it has no clips" + " that are sure to be one word: give --doubtful" * (term is not None))
        log.info("wrote %s and %s", output, write_medley(reader, clips[:limit], output))
