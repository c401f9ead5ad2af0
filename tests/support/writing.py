"""Transcripts of the examples, and a store that has learned from some."""

import shutil
from contextlib import contextmanager
from functools import cache

from making import EXAMPLES, drop

from zrstream.index import Archive, Sentence
from zrstream.service.transcripts import read_transcript

TRANSCRIPTS = EXAMPLES / "transcripts"
SECRET = "Quokkawort"  # a word that only the second sentence of tape09 holds


def sentences_of(number):
    (path,) = TRANSCRIPTS.glob(f"tape{number:02}.*")
    return [Sentence(f"{path.stem}.opus", line.start, line.end, line.text) for line in read_transcript(path).lines]


def texts(reader, name, guessed=False):
    return [each.text for each in reader.sentences(name) if each.guessed == guessed and each.text]


def on_disk(store, text):
    """In any letter case, in any file of the store."""
    return any(text.lower().encode() in path.read_bytes().lower() for path in store.rglob("*") if path.is_file())


@cache
def _taught(indexed):
    shutil.copytree(indexed, path := indexed.with_name("taught"))
    with Archive(path) as archive:
        archive.learn("/texts/four", sentences_of(4), spell=False)
        archive.learn("/texts/nine", sentences_of(9), spell=False)
        second = sentences_of(9)[1]
        archive.transcribe("tape09", second.start, second.end, f"{second.text} {SECRET}")
        archive.spell()
    return path


@contextmanager
def taught(indexed, inbox):
    """A copy of the examples in `inbox`, with a speller from two tapes on railways."""
    shutil.copytree(_taught(indexed), store := inbox.with_name("store"))
    drop(inbox, *range(1, 25))
    with Archive(store, inbox) as archive:
        archive.take_in()
        yield archive
        assert archive.check() == []
