"""The command that writes tables, and files for other tools."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.curating import advise
from zrstream.service.commands.options import (
    Config,
    Public,
    StoreDir,
    open_store,
)

log = logging.getLogger(__name__)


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
