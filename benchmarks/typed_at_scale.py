"""Time the whole command `search --text` on a store that `scale.py` filled, and which this changes.

The simulated speech has no text, so ten minutes get one: a letter for the unit of every fourth frame.
"""

import argparse
import string
import textwrap
from pathlib import Path

import numpy as np
from common import measure, show

from zrstream.index import Archive, Sentence
from zrstream.timebase import FRAME_RATE

SENTENCES, SENTENCE_FRAMES, LETTER_FRAMES, WORD_LETTERS = 150, 200, 4, 6
SEARCHES = 5


def sentences_for(archive: Archive) -> list[Sentence]:
    found, letters = [], np.array(list(string.ascii_lowercase))
    with archive._store.read() as txn:
        recording = max(txn.recordings.values(), key=lambda each: len(each.passages))
        speech = np.concatenate([txn.speech[passage] for passage in recording.passages])
    for rows in np.split(speech[: SENTENCES * SENTENCE_FRAMES], SENTENCES):
        text = "".join(letters[rows["unit"][::LETTER_FRAMES, 0] % len(letters)])
        start, end = (rows["time"][[0, -1]] / FRAME_RATE).tolist()
        found.append(Sentence(recording.name, start, end, " ".join(textwrap.wrap(text, WORD_LETTERS))))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    store = parser.parse_args().store
    with Archive(store) as archive:
        archive.learn("/simulated", sentences := sentences_for(archive))
    words = [each.text.split()[1] for each in sentences[: SEARCHES + 1]]
    seconds = [measure("search", "--text", word, "--store", store).seconds for word in words][1:]  # the first compiles
    show("search --text", {"median_s": np.median(seconds), "most_s": max(seconds)})


if __name__ == "__main__":
    main()
