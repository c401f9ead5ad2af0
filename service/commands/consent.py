"""Commands that withdraw and restrict speech."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.curating import respell
from zrstream.service.commands.options import Config, End, Names, Start, StoreDir, Yes, confirm, open_store

if TYPE_CHECKING:
    from zrstream.index import Archive, ConsentKind

log = logging.getLogger(__name__)

Undo = Annotated[bool, Option("--undo", help="Lift it, for every file that it covers.")]
Alone = Annotated[bool, Option("--alone", help="With --undo: let in only these files, such as a redacted copy.")]


def forget(
    files: Names,
    start: Start = None,
    end: End = None,
    yes: Yes = False,
    undo: Undo = False,
    alone: Alone = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Withdraw recordings, or a stretch of each, with their copies. The audio files are not touched."""
    from zrstream.service.commands.display import show_reach

    with open_store(store, config) as archive:
        if _is_lifting(undo, alone):
            _lift(archive, "withdrawal", files, start, end, yes, alone)
            return
        show_reach(archive.reach("withdrawal", *files, start=start, end=end))
        if not yes:
            confirm("Withdraw these?", "nothing was forgotten: give --yes to withdraw the files above")
        archive.forget(*files, start=start, end=end)
        log.info("forgotten; earlier reports, exports and backups still hold them")
        respell(archive)


def restrict(
    files: Annotated[list[str] | None, Argument(metavar="FILE...")] = None,
    start: Start = None,
    end: End = None,
    table: Annotated[Path | None, Option("--import", metavar="CSV", help="A table with `file` and `access`.")] = None,
    yes: Yes = False,
    undo: Undo = False,
    alone: Alone = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Keep recordings, or a stretch of each, out of reports and all else that is meant for others."""
    from zrstream.service.commands.display import show_reach

    if bool(files) == (table is not None) or (table and (undo or alone or start is not None or end is not None)):
        raise UsageError("give files, or --import and nothing else")
    with open_store(store, config) as archive:
        if table is not None:
            _import(archive, table)
        elif _is_lifting(undo, alone):
            _lift(archive, "restriction", files or [], start, end, yes, alone)
        else:
            show_reach(archive.restrict(*files or [], start=start, end=end))
            log.info("restricted; earlier reports still hold them until `zrstream report` is run again")
        respell(archive)


def _is_lifting(undo: bool, alone: bool) -> bool:
    if alone and not undo:
        raise UsageError("--alone goes with --undo")
    return undo


def _lift(
    archive: Archive, kind: ConsentKind, files: list[str], start: Start, end: End, yes: bool, alone: bool
) -> None:
    """Without a terminal to ask on, only the files named are let in unasked."""
    from zrstream.index import Reach
    from zrstream.service.commands.display import show_reach

    named = archive.full_names(*files)
    show_reach(
        reach := list(map(Reach, named)) if alone else archive.reach(kind, *files, start=start, end=end, undo=True)
    )
    if not yes and (sys.stdin.isatty() or any(each.file not in named for each in reach)):
        refusal = "nothing was lifted: give --yes to let in all the files above, or --alone for only those you named"
        confirm("Let these in again?", refusal)
    (archive.unforget if kind == "withdrawal" else archive.unrestrict)(*files, start=start, end=end, alone=alone)
    log.info("lifted" + "; the next `zrstream index`, or the daemon, reads them again" * (kind == "withdrawal"))
    for name in archive.covered(kind, *named):
        log.warning("another %s still covers all or part of %s; `zrstream export decisions` lists them", kind, name)


def _import(archive: Archive, table: Path) -> None:
    from zrstream.index import printable
    from zrstream.service.commands.label_file import read_access

    done = archive.set_access(access := read_access(table))
    for name in done.unknown:
        fate = "it is restricted if it comes under exactly that name" if access[name] else "skipped"
        log.warning("%s is not in the folder: %s", printable(name), fate)
    for name in done.opened:
        log.info("%s is no longer restricted", name)
    for name in done.kept:
        log.warning("%s is open in the table, but another restriction covers all or part of it", name)
    log.info("%d file(s) are restricted by the table", done.restricted)
