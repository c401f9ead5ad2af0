"""`zrstream export`: tables as CSV, and files for other tools."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TextIO

import numpy as np

from zrstream.errors import UsageError
from zrstream.graph.link import sureness
from zrstream.index import Archive
from zrstream.index.query import listings
from zrstream.index.store.database import Store
from zrstream.service.export.spreadsheet import Row, write_csv

TABLES: dict[str, tuple[str, Callable[[Store], Iterable[Row]]]] = {
    "files": ("file state seconds reason", listings.files),
    "links": ("file_a start_a end_a file_b start_b end_b score", listings.links),
    "terms": ("term file start end label", listings.terms),
    "documents": ("file topic weight label", listings.documents),
    "passages": ("file start end topic weight label", listings.passages),
    "summaries": ("topic rank file start end term topic_label term_label", listings.summaries),
    "labels": ("kind id label hidden", listings.label_rows),
    "history": ("time event topic other", listings.history),
}
PER_RECORDING = {"elan": ".eaf", "textgrid": ".TextGrid", "audacity": ".txt", "webvtt": ".vtt"}
KINDS = (*TABLES, *PER_RECORDING, "graphml", "class")
GRAPHML_LINKS = 2_000_000


def export_table(store: Store, kind: str, out: TextIO) -> None:
    header, rows = TABLES[kind]
    write_csv(out, header.split(), rows(store))


def export_files(archive: Archive, kind: str, folder: Path, names: list[str]) -> list[Path]:
    """Write into `folder`, and return the paths. If one of them exists already, nothing is written."""
    archive.outside(folder)
    if kind in PER_RECORDING:
        from zrstream.service.export.annotations import annotation_writers

        writers = annotation_writers(archive.store, kind, folder, PER_RECORDING[kind], names)
    elif names:
        raise UsageError(f"--file goes with {', '.join(PER_RECORDING)}")
    elif kind == "graphml":
        writers = {folder / "links.graphml": lambda out: _graphml(archive.store, out)}
    elif kind == "class":
        writers = {folder / "terms.class": lambda out: out.writelines(_classes(archive.store))}
    else:
        writers = {folder / f"{kind}.csv": lambda out: export_table(archive.store, kind, out)}
    for path in writers:
        refuse_existing(archive.outside(path))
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


def _classes(store: Store) -> Iterator[str]:
    """The ZeroSpeech format names a file by its stem, and has no way to write a space."""
    for term, rows in groupby(listings.terms(store), lambda row: row[0]):
        yield f"Class {term}\n"
        yield from (f"{'_'.join(Path(file).stem.split())} {start:.2f} {end:.2f}\n" for _, file, start, end, _ in rows)
        yield "\n"


def _graphml(store: Store, out: TextIO) -> None:
    import networkx

    from zrstream.index.refresh.fold_in import terms_at

    graph = networkx.Graph()
    for links in listings.link_chunks(store):
        if graph.number_of_edges() + len(links) > GRAPHML_LINKS:
            raise UsageError(f"the graph has over {GRAPHML_LINKS:,} links, the limit for GraphML: use `export links`")
        intervals = np.unique([links["interval"], links["other"]])
        with store.read() as txn:
            nodes = zip(
                intervals.tolist(), listings.places_of(txn, intervals), terms_at(txn, intervals).tolist(), strict=True
            )
        for node, (file, start, end), term in nodes:
            graph.add_node(node, file=file, start=start, end=end, **({"term": term} if term >= 0 else {}))
        scores = sureness(links).astype(float).round(4)
        graph.add_weighted_edges_from(
            zip(links["interval"].tolist(), links["other"].tolist(), scores.tolist(), strict=True)
        )
    out.flush()
    networkx.write_graphml(graph, out.buffer)
