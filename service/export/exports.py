"""`zrstream export`: tables as CSV, and files for other tools."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TextIO

from zrstream.errors import UsageError
from zrstream.index import TABLES, Reader
from zrstream.service.export.spreadsheet import write_csv

PER_RECORDING = {"elan": ".eaf", "textgrid": ".TextGrid", "audacity": ".txt", "webvtt": ".vtt"}
KINDS = (*TABLES, *PER_RECORDING, "graphml", "class")
GRAPHML_LINKS = 2_000_000


def export_table(reader: Reader, kind: str, out: TextIO, limit: int | None = None) -> None:
    write_csv(out, *reader.table(kind, limit))


def export_files(reader: Reader, kind: str, folder: Path, names: list[str], limit: int | None = None) -> list[Path]:
    """Write into `folder`, and return the paths. If one of them exists already, nothing is written."""
    reader.outside(folder)
    if kind in PER_RECORDING:
        from zrstream.service.export.annotations import annotation_writers

        writers = annotation_writers(reader, kind, folder, PER_RECORDING[kind], names)
    elif names:
        raise UsageError(f"--file goes with {', '.join(PER_RECORDING)}")
    elif kind == "graphml":
        writers = {folder / "links.graphml": lambda out: _graphml(reader, out)}
    elif kind == "class":
        writers = {folder / "terms.class": lambda out: out.writelines(_classes(reader))}
    else:
        writers = {folder / f"{kind}.csv": lambda out: export_table(reader, kind, out, limit)}
    for path in writers:
        refuse_existing(reader.outside(path))
    for path, write in writers.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "x", encoding="utf-8", newline="") as out:
            try:
                write(out)
            except BaseException:
                path.unlink()
                raise
    return list(writers)


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists, and zrstream never overwrites: choose another name or folder")


def _classes(reader: Reader) -> Iterator[str]:
    """The ZeroSpeech format names a file by its stem, and has no way to write a space."""
    for term, rows in groupby(reader.table("terms")[1], lambda row: row[0]):
        yield f"Class {term}\n"
        yield from (f"{'_'.join(Path(file).stem.split())} {start:.2f} {end:.2f}\n" for _, file, start, end, *_ in rows)
        yield "\n"


def _graphml(reader: Reader, out: TextIO) -> None:
    import networkx

    graph, count = networkx.Graph(), 0
    for nodes, edges in reader.graph():
        if (count := count + len(edges)) > GRAPHML_LINKS:
            raise UsageError(f"the graph has over {GRAPHML_LINKS:,} links, the limit for GraphML: use `export links`")
        for node, file, start, end, channel, term in nodes:
            known = ({"term": term} if term >= 0 else {}) | ({"channel": channel} if channel else {})
            graph.add_node(node, file=file, start=start, end=end, **known)
        graph.add_weighted_edges_from(edges)
    out.flush()
    networkx.write_graphml(graph, out.buffer)
