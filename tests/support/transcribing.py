"""Transcripts as ELAN and Praat write them."""

import pympi
from praatio import textgrid

SAID = [(0.5, 2.25, "Ngá idi oyebhá, tsina."), (2.5, 4.0, "obia ya bisi [laughs]"), (61.0, 63.5, "ɔ́bvɛ́ la wa")]
MEANT = ["I know the root.", "our friend", "you and him"]


def eaf(media="file:///C:/Users/ana/tape01.wav", **descriptor):
    document = pympi.Eaf()
    document.remove_tier("default")
    document.add_linked_file(media, mimetype="audio/x-wav", **descriptor)
    document.add_linguistic_type("below", "Symbolic_Association", timealignable=False)
    document.add_linguistic_type("parts", "Symbolic_Subdivision", timealignable=False)
    return document


def aligned(document, name, lines, **attributes):
    document.add_tier(name, **attributes)
    for start, end, text in lines:
        document.add_annotation(name, round(start * 1000), round(end * 1000), text)


def dependent(document, name, parent, texts, kind="below", **attributes):
    """A text for each annotation of the parent. Its `parts` are written last word first, as ELAN may."""
    document.add_tier(name, kind, parent, **attributes)
    for above, text in zip({**document.tiers[parent][0], **document.tiers[parent][1]}, texts, strict=True):
        words = text.split() if kind == "parts" else [text]
        ids = [document.generate_annotation_id() for _ in words]
        for n in reversed(range(len(words))):
            document.tiers[name][1][ids[n]] = (above, words[n], ids[n - 1] if n else None, None)


def saved(document, path):
    document.to_file(str(path))
    return path


def grid(path, tiers, form="long_textgrid", encoding="utf-8", newline="\n", length=70):
    """`tiers` are intervals or points, by name."""
    document = textgrid.Textgrid(0, length)
    for name, entries in tiers.items():
        kind = textgrid.PointTier if entries and len(entries[0]) == 2 else textgrid.IntervalTier
        document.addTier(kind(name, entries, 0, length))
    document.save(str(path), form, includeBlankSpaces=True)
    mark = "\ufeff" * encoding.startswith("utf-16-")
    path.write_text(mark + path.read_text("utf-8"), encoding, newline=newline)
    return path
