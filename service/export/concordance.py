"""A concordance: each place of a word as a clip, with the sentence around it, and a table of them."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from zrstream.audio.clip import encode
from zrstream.errors import AudioError
from zrstream.index import Clip, Reader, relink_advice
from zrstream.service.export.new_files import refuse_existing, write_new
from zrstream.service.export.spreadsheet import Row, write_csv

if TYPE_CHECKING:
    from zrstream.index import Spot

log = logging.getLogger(__name__)

TABLE = "concordance.csv"
COLUMNS = "clip file start end score text guessed sentence_clip sentence_start sentence_end channel"
STEM_CHARACTERS = 40


def concordance(reader: Reader, places: Sequence[Spot], suffix: str = ".wav") -> dict[str, bytes]:
    """The files by name, the table last. A place that the reader may not hear, or that cannot be read, is left out."""
    files, rows = dict[str, bytes](), dict[int, Row]()
    numbered = sorted(enumerate(places, 1), key=lambda each: each[1].file)
    for _, group in groupby(numbered, lambda each: each[1].file):
        for number, row, clips in _entries(reader, dict(group), len(str(len(places))), suffix):
            rows[number] = row
            files |= clips
    if not rows:
        raise AudioError(f"none of the clips can be heard. {relink_advice(reader.folder)}")
    if lost := len(places) - len(rows):
        log.warning("left out %d place(s) that cannot be read now. %s", lost, relink_advice(reader.folder))
    columns = COLUMNS.split()[: None if any(place.channel for place in places) else -1]
    write_csv(table := io.StringIO(), columns, (rows[number][: len(columns)] for number in sorted(rows)))
    return dict(sorted(files.items())) | {TABLE: table.getvalue().encode()}


def write_concordance(reader: Reader, places: Sequence[Spot], folder: Path, suffix: str = ".wav") -> Path:
    """Returns the path of the table."""
    refuse_existing(reader.outside(folder / TABLE))
    files = concordance(reader, places, suffix)
    return write_new(reader, {folder / name: lambda out, raw=raw: out.write(raw) for name, raw in files.items()})[-1]


def concordance_zip(reader: Reader, places: Sequence[Spot], suffix: str = ".wav") -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as bundle:
        for name, raw in concordance(reader, places, suffix).items():
            bundle.writestr(name, raw)
    return packed.getvalue()


def _entries(
    reader: Reader, places: dict[int, Spot], digits: int, suffix: str
) -> Iterator[tuple[int, Row, dict[str, bytes]]]:
    """The number, the row and the clips of each place in one file."""
    words = {n: Clip(each.file, each.start, each.end, 0, channel=each.channel) for n, each in places.items()}
    heard = reader.listen(words.values())
    words = {n: word for n, word in words.items() if word in heard}
    sentences = dict(zip(words, reader.sentences_at(words.values()), strict=True))
    around = {
        n: Clip(each.file, min(each.start, words[n].start), max(each.end, words[n].end), 0, channel=each.channel)
        for n, each in sentences.items()
    }
    audio = {clip: each.samples for clip, each in (heard | reader.listen(around.values())).items()}
    for n, sentence in sentences.items():
        word, score = words[n], getattr(places[n], "score", "")
        source = re.sub(r'[\\/:*?"<>|\s]+', "_", PurePosixPath(word.file).stem)[:STEM_CHARACTERS]
        stem = f"{n:0{digits}}_{source}_{word.start:.2f}"
        parts = {f"{stem}{suffix}": audio[word], f"{stem}_sentence{suffix}": audio.get(around[n])}
        clips = {name: encode(samples, suffix) for name, samples in parts.items() if samples is not None}
        name, sentence_name = (name if name in clips else "" for name in parts)
        guessed = ("yes" if sentence.guessed else "no") if sentence.text else ""
        said = (sentence.text, guessed, sentence_name, around[n].start, around[n].end)
        if name:
            yield n, (name, word.file, word.start, word.end, score, *said, word.channel), clips
