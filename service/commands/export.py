"""The commands that write tables, concordances, and files for other tools."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.curating import advise
from zrstream.service.commands.options import (
    Config,
    Doubtful,
    End,
    Everything,
    ModelDir,
    Public,
    Start,
    StoreDir,
    TermId,
    one_of,
    open_store,
)

if TYPE_CHECKING:
    from zrstream.index import Spot

log = logging.getLogger(__name__)


def export(
    kind: Annotated[
        str,
        Argument(
            help="files, topics, voices, links, terms, lexicon, drafts, "
            "documents, passages, summaries, related, labels, history or decisions as CSV; "
            "elan, textgrid, audacity, webvtt, graphml or class."
        ),
    ],
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="Where to write. CSV goes to stdout without it.")
    ] = None,
    file: Annotated[list[str] | None, Option(metavar="NAME", help="Only this recording; may be repeated.")] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="For `lexicon`: so many words. For `related`: so many a recording.")
    ] = None,
    unnamed: Annotated[bool, Option("--unnamed", help="In tiers, also the terms that nobody has named.")] = False,
    add_to: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Add the tiers to a copy of your own ELAN file or TextGrid, or of a folder's."),
    ] = None,
    public: Public = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a table as CSV, or files for other tools. Nothing is ever overwritten."""
    from zrstream.index import TABLES
    from zrstream.service.export.exports import KINDS, export_files, export_table

    if (kind := kind.lower()) not in KINDS:
        raise UsageError(f"cannot export {kind}; the kinds are {', '.join(KINDS)}")
    if limit is not None and not (kind in TABLES and TABLES[kind].limited):
        raise UsageError("--limit goes with lexicon and related")
    if unnamed and kind not in ("elan", "textgrid", "audacity"):
        raise UsageError("--unnamed goes with elan, textgrid and audacity")
    if folder is None and (kind not in TABLES or file or add_to):
        raise UsageError(f"give a folder to write into: zrstream export {kind} DIR")
    with open_store(store, config) as archive:
        reader = archive.public if public else archive
        if folder is None:
            export_table(reader, kind, sys.stdout, limit)
        elif add_to:
            from zrstream.service.export.annotations import copy_writers
            from zrstream.service.export.new_files import write_new

            copies = write_new(reader, copy_writers(archive, reader, kind, folder, add_to, file or [], unnamed))
            log.info("wrote %d file(s) in %s; your own are unchanged", len(copies), folder)
        else:
            written = export_files(reader, kind, folder, file or [], limit, unnamed)
            log.info("wrote %d file(s) in %s", len(written), folder)
        if kind == "drafts" and not archive.can_spell():
            log.info("nothing is guessed until `zrstream learn` has had enough transcripts")
        if kind == "labels" and not public:
            advise(archive)


def concordance(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write.")],
    text: Annotated[str | None, Option(metavar="WORD", help="The hits of a typed word or phrase.")] = None,
    term: TermId = None,
    audio: Annotated[str | None, Option(metavar="FILE", help="The hits of a clip, or a span of a recording.")] = None,
    start: Start = None,
    end: End = None,
    channel: Annotated[str, Option(metavar="NAME", help="Of that recording, as results name it.")] = "",
    limit: Annotated[int, Option(metavar="N", min=1, max=1000, help="The most places.")] = 20,
    kind: Annotated[str, Option("--format", metavar="KIND", help="wav, flac, mp3 or opus.")] = "wav",
    doubtful: Doubtful = False,
    everything: Everything = False,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write each place of a word as a clip, with its sentence, and a table of them."""
    from zrstream.service.export.concordance import write_concordance

    one_of(text=text, term=term, audio=audio)
    if audio is None and (start is not None or end is not None or channel):
        raise UsageError("--start, --end and --channel go with --audio")
    if doubtful and term is None:
        raise UsageError("--doubtful goes with --term")
    with open_store(store, config, model=model) as archive:
        reader = archive if everything else archive.public
        places: Sequence[Spot]
        if term is not None:
            places = reader.term(term, doubtful).clips[:limit]
        elif text is not None:
            places = reader.search_text(text, limit)
        else:
            places = reader.search(audio or "", start or 0.0, end, limit, channel)
        if not places and text is not None and not archive.can_spell():
            raise UsageError(
                "nobody has named or marked that word; to find any word, `zrstream learn` some transcripts"
            )
        if not places:
            sure = term is not None and not doubtful
            raise UsageError("it has no places that are sure: give --doubtful" if sure else "nothing like it was found")
        log.info("wrote the clips and %s", write_concordance(reader, places, folder, f".{kind.lower().lstrip('.')}"))


COMMANDS = (export, concordance)
