"""Commands that read the user's own catalogue: a table of files and their labels."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.service.commands.options import Config, Json, Public, StoreDir, open_store

log = logging.getLogger(__name__)

Table = Annotated[Path, Argument(metavar="LABELS.csv", help="A table with the columns `file` and `label`.")]


def catalogue(
    sheet: Annotated[Path, Argument(metavar="SHEET.csv", help="Your catalogue, whatever its columns are called.")],
    output: Annotated[Path | None, Argument(metavar="[OUT.csv]", help="A new file. [default: stdout]")] = None,
    files: Annotated[str | None, Option(metavar="COLUMN", help="The column that names the recordings.")] = None,
    subjects: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column of your own subjects.")] = None,
    public: Public = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Give your own catalogue back whole, with each recording's topics, keywords and proposed subjects."""
    from zrstream.service.export.catalogue import completed
    from zrstream.service.export.new_files import refuse_existing, write_new

    with open_store(store, config) as archive:
        reader = archive.public if public else archive
        if output is not None:
            refuse_existing(reader.outside(output))
        text = completed(reader, sheet, files, subjects or [])
        if output is None:
            sys.stdout.write(text)
        else:
            log.info("wrote %s", *write_new(reader, {output: lambda out: out.write(text.encode())}))


def classify(table: Table, store: StoreDir = None, config: Config = None) -> None:
    """Learn from a few labelled recordings, and print a label for each of the rest as CSV."""
    from zrstream.service.commands.label_file import read_catalogue
    from zrstream.service.export.spreadsheet import write_csv

    labels = read_catalogue(table)
    with open_store(store, config) as archive:
        result = archive.classify(labels)
    _report(result.labels, result.skipped)
    if result.accuracy is None:
        log.info("no cross-validated accuracy: too few to tell, as no two recordings have the same label")
    else:
        log.info("cross-validated accuracy: %.1f%% of %d labelled recordings", 100 * result.accuracy, result.tested)
    write_csv(sys.stdout, ("file", "label", "confidence"), ((g.file, g.label, g.confidence) for g in result.guesses))


def evaluate(table: Table, as_json: Json = False, store: StoreDir = None, config: Config = None) -> None:
    """Score the current topics against your own labels, and say which label each topic stands for."""
    from zrstream.service.commands import display
    from zrstream.service.commands.label_file import read_catalogue

    labels = read_catalogue(table)
    with open_store(store, config) as archive:
        result = archive.evaluate(labels)
    _report(result.labels, result.skipped)
    (display.print_json if as_json else display.show_evaluation)(result)


def _report(labels: dict[str, int], skipped: dict[str, str]) -> None:
    """The rarest labels come last, where a slip in typing one shows."""
    from zrstream.index import printable

    for name, reason in skipped.items():
        log.warning("skipped %s: %s", printable(name), reason)
    log.info(
        "%d labels: %s", len(labels), ", ".join(f"{printable(label)} ({count})" for label, count in labels.items())
    )


COMMANDS = (catalogue, classify, evaluate)
