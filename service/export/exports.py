"""`zrstream export`: tables as CSV, and files for other tools."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path
from typing import TextIO, cast

from zrstream.errors import UsageError
from zrstream.index import TABLES, Reader
from zrstream.service.export.new_files import write_new
from zrstream.service.export.spreadsheet import write_blocks, write_csv

PER_RECORDING = ("elan", "textgrid", "audacity", "webvtt")
KINDS = (*TABLES, *PER_RECORDING, "graphml", "class")
GRAPHML_LINKS = 2_000_000
GRAPHML_KEYS = {"file": "string", "start": "double", "end": "double", "term": "long", "channel": "string"}


def export_table(reader: Reader, kind: str, out: TextIO, limit: int | None = None) -> None:
    if TABLES[kind].long and limit is None:
        write_blocks(out, *reader.blocks(kind))
    else:
        write_csv(out, *reader.table(kind, limit))


def export_files(
    reader: Reader,
    kind: str,
    folder: Path,
    names: Sequence[str] = (),
    limit: int | None = None,
    unnamed: bool = False,
) -> list[Path]:
    """Write into `folder`, and return the paths. If one of them exists already, nothing is written."""
    reader.outside(folder)
    if kind in PER_RECORDING:
        from zrstream.service.export.annotations import annotation_writers

        return write_new(reader, annotation_writers(reader, kind, folder, names, unnamed))
    if names:
        raise UsageError(f"--file goes with {', '.join(PER_RECORDING)}")
    writers: dict[str, tuple[str, Callable[[TextIO], object]]] = {
        "graphml": ("links.graphml", lambda out: out.writelines(_graphml(reader))),
        "class": ("terms.class", lambda out: out.writelines(_classes(reader))),
    }
    name, write = writers.get(kind, (f"{kind}.csv", lambda out: export_table(reader, kind, out, limit)))
    return write_new(reader, {folder / name: lambda out: write(cast(TextIO, codecs.getwriter("utf-8")(out)))})


def _classes(reader: Reader) -> Iterator[str]:
    """The ZeroSpeech format names a file by its stem, and has no way to write a space."""
    stem = cache(lambda file: "_".join(Path(file).stem.split()))
    for term, rows in groupby(reader.table("terms")[1], lambda row: row[0]):
        places = "".join(f"{stem(file)} {start:.2f} {end:.2f}\n" for _, file, start, end, *_ in rows)
        yield f"Class {term}\n{places}\n"


def _graphml(reader: Reader) -> Iterator[str]:
    """Written as it is read: a graph library would hold it all, and take many times as long."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for name, kind in GRAPHML_KEYS.items():
        yield f'<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n<graph edgedefault="undirected">\n'
    data = cache(lambda key, value: f'<data key="{key}">{escape(str(value))}</data>')
    seen, count = set[int](), 0
    for nodes, edges in reader.graph():
        if (count := count + len(edges)) > GRAPHML_LINKS:
            raise UsageError(f"the graph has over {GRAPHML_LINKS:,} links, the limit for GraphML: use `export links`")
        yield "".join(
            f'<node id="{node}">{data("file", file)}{data("start", start)}{data("end", end)}'
            f"{data('term', term) if term >= 0 else ''}{channel and data('channel', channel)}</node>\n"
            for node, file, start, end, channel, term in nodes
            if node not in seen
        )
        seen.update(node[0] for node in nodes)
        yield "".join(f'<edge source="{a}" target="{b}">{data("weight", score)}</edge>\n' for a, b, score in edges)
    yield "</graph>\n</graphml>\n"
