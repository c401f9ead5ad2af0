"""A catalogue goes in and comes back: which column is which, and what is added to each row."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import Reader, Topic, label_key, printable
from zrstream.service.export.own_sheet import OwnSheet

log = logging.getLogger(__name__)

ADDED = ("zrstream_topics", "zrstream_keywords", "zrstream_proposed_subjects", "zrstream_confidence")
SUBJECT_NAMES = (  # the likeliest first
    re.compile(r"\b(subjects?|sujets?|mat[eé]rias?|assuntos?|onderwerp(en)?|schlagw\w+|subjek)\b"),
    re.compile(r"\b(topics?|th[eè]mes?|th?emas?|themen|тем[аы]|topik|labels?|chủ đề|主题|主題)\b"),
    re.compile(r"\b(keywords?|mots? cl[eé]f?s?|palabras clave|categor\w+|tags?)\b"),
)
OTHER_NAMES = re.compile(r"\b(languages?|langues?|names?|ids?|codes?|age|sex|gender|consent)\b")  # "Subject language"
MIN_ROWS = 1.5  # for each subject
MIN_AGREEMENT = 0.3  # adjusted mutual information with the topics, for a column with any other name
SHOWN = 3


def completed(reader: Reader, path: Path, file_column: str | None, subject_columns: Sequence[str]) -> str:
    """The whole sheet as it was saved, with the `ADDED` columns."""
    sheet = OwnSheet.read(path)
    columns = [sheet.column(n) for n in range(sheet.width)]
    meant = reader.files_meant(cell for column in columns for cell in column if cell)
    number = max(range(sheet.width), key=lambda n: _naming([meant[cell] for cell in columns[n] if cell in meant]))
    if (first := next((n for n, cell in enumerate(columns[number]) if cell in meant), None)) is None:
        raise UsageError(f"no column of {path} names a recording of the store; `zrstream export files` lists them")
    header = sheet.header_above(first)
    names = [(column[header] if header is not None else "") or _letters(n) for n, column in enumerate(columns)]
    number = number if file_column is None else _numbered(names, file_column)
    body = range(0 if header is None else header + 1, len(sheet.rows))
    files = {n: meant[cell] for n in body if (cell := columns[number][n]) in meant}
    if not files:
        raise UsageError(f"the column {names[number]} of {path} names no recording of the store")
    _report(names[number], files, [columns[number][n] for n in body if columns[number][n] and n not in files])

    others = {n: [column[row] for row in files] for n, column in enumerate(columns) if n != number}
    others = {n: cells for n, cells in others.items() if names[n].lower() not in ADDED}
    chosen = [_numbered(names, name) for name in subject_columns] or _subject_columns(reader, names, others, files)
    given = subjects_in([[columns[n][row] for n in chosen] for row in files])
    found = reader.describe(list(zip(files.values(), given, strict=True)))
    if len(subjects := Counter(subject for own in given for subject in own)) > 1:
        source = " and ".join(names[n] for n in chosen)
        log.info(
            "%d subjects in %d row(s) were learned from the column %s", len(subjects), sum(map(bool, given)), source
        )
    else:
        log.info("no subjects are proposed: give two or more in some rows, and name their column with --subjects")
    cells = {
        row: (
            "; ".join(_name(topic) + f" ({share:.0%})" * (len(each.topics) > 1) for topic, share in each.topics),
            "; ".join(map(str, each.keywords)),
            "; ".join(subject for subject, _ in each.subjects),
            "; ".join(f"{confidence:.0%}" for _, confidence in each.subjects),
        )
        for row, each in zip(files, found, strict=True)
    }
    return sheet.with_columns(header, ADDED, cells)


def subjects_in(rows: list[list[str]]) -> list[list[str]]:
    """The subjects in each row's cells, spelt as they first are. A comma divides them only if its parts recur."""
    cells = {label_key(cell) for row in rows for cell in row if cell}
    parts = Counter(label_key(part) for cell in cells for part in cell.split(","))
    lists = ({label_key(part) for part in cell.split(",")} for cell in cells if "," in cell)
    recur = any(own & cells or min(parts[part] for part in own) > 1 for own in lists)
    commas = recur and not any(re.search("[;|]", cell) for cell in cells)
    spelt: dict[str, str] = {}
    divided = (
        (" ".join(s.split()) for cell in row for s in re.split("[;|\n,]" if commas else "[;|\n]", cell)) for row in rows
    )
    return [[*dict.fromkeys(spelt.setdefault(label_key(s), s) for s in own if _is_subject(s))] for own in divided]


def _is_subject(text: str) -> bool:
    return any(map(str.isalnum, text)) and label_key(text) not in ("n/a", "na", "none", "unknown", "#n/a")


def _naming(meant: list[list[str]]) -> tuple[int, int]:
    """A column names the recordings better if it tells more of them apart, and then if it covers more."""
    return len(set(map(tuple, meant))), len({file for files in meant for file in files})


def _letters(number: int) -> str:
    """A column as a spreadsheet names it."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def _numbered(names: list[str], wanted: str) -> int:
    for options in names, list(map(_letters, range(len(names)))):
        if label_key(wanted) in (keys := list(map(label_key, options))):
            return keys.index(label_key(wanted))
    raise UsageError(f"the sheet has no column {wanted}; it has {', '.join(map(printable, names))}")


def _subject_columns(
    reader: Reader, names: list[str], columns: dict[int, list[str]], files: dict[int, list[str]]
) -> list[int]:
    """Those that are named like subjects; or else the one with gaps whose cells go best with the topics."""
    from sklearn.metrics import adjusted_mutual_info_score

    words = {n: " ".join(re.findall(r"[^\W\d_]+", label_key(names[n]))) for n in columns}
    for pattern in SUBJECT_NAMES:
        named = [n for n in columns if pattern.search(words[n]) and not OTHER_NAMES.search(words[n])]
        if len({label_key(cell) for n in named for cell in columns[n] if cell}) > 1:
            return named
    main = [
        each.topics[0][0].id if each.topics else 0 for each in reader.describe([(own, []) for own in files.values()])
    ]
    agreement = {}
    for n, cells in columns.items():
        pairs = [
            (label_key(own[0]), topic)
            for own, topic in zip(subjects_in([[c] for c in cells]), main, strict=True)
            if own
        ]
        if 1 < len({subject for subject, _ in pairs}) <= len(pairs) / MIN_ROWS and len(pairs) < len(cells):
            agreement[n] = adjusted_mutual_info_score(*zip(*pairs, strict=True))
    return [n for n in sorted(agreement, key=agreement.__getitem__)[-1:] if agreement[n] >= MIN_AGREEMENT]


def _name(topic: Topic) -> str:
    return topic.label or f"topic {topic.id}"


def _report(column: str, files: dict[int, list[str]], unknown: list[str]) -> None:
    log.info("%d row(s) name recordings in the column %s", len(files), printable(column))
    if unknown:
        some = ", ".join(map(printable, unknown[:SHOWN])) + ", …" * (len(unknown) > SHOWN)
        log.warning("%d row(s) name no indexed recording, or one of several, and get nothing: %s", len(unknown), some)
