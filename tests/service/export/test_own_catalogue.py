import csv
import io

import pytest
from running import run
from using import main_topics

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.service.export.catalogue import ADDED, completed, subjects_in


@pytest.fixture(scope="module")
def reader(indexed):
    with Archive(indexed) as archive:
        yield archive


@pytest.fixture(scope="module")
def few(subjects):
    """Three recordings of each subject."""
    return {name for each in set(subjects.values()) for name in [n for n in subjects if subjects[n] == each][:3]}


def complete(reader, tmp_path, text, files=None, subjects=()):
    (tmp_path / "sheet.csv").write_bytes(text.encode())
    return completed(reader, tmp_path / "sheet.csv", files, subjects)


def parsed(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=delimiter))


def test_a_sheet_comes_back_whole_with_subjects_for_the_rows_that_have_none(reader, subjects, few, tmp_path):
    lines = ["\ufeffFonds Ito;;;", "", "Nº;Cote;Remarques;Contenu;Lieu", '0;lost;" a; ""b""\r\nc";=A1;Oyo', ";;;;"]
    for n, (name, subject) in enumerate(subjects.items()):
        typed = [name.upper(), name[:6], f"D:\\masters\\{name[:6]}.wav", f"https://example.org/a/{name}?x=1"][n % 4]
        lines.append(f"{n + 1};{typed}; 1,5 ;{subject * (name in few)}" + f";{'AB'[n % 2]}" * (n > 0))
    text = complete(reader, tmp_path, "\r\n".join(lines))
    position = 0
    for line in lines:  # each row, letter for letter
        position = text.index(line, position) + len(line)
    title, _, header, lost, _, *found = parsed(text, ";")
    assert text.startswith("\ufeff") and (title[0], header[5:], lost[5:]) == ("Fonds Ito", [*ADDED], [""] * 4)
    assert [row[5] for row in found] == [f"topic {main_topics(reader)[name]}" for name in subjects]
    assert [row[7] for row in found] == [subject * (name not in few) for name, subject in subjects.items()]
    assert parsed(complete(reader, tmp_path, text), ";") == [
        [cell.lstrip(" ") if cell.startswith(" 1") else cell for cell in row] for row in parsed(text, ";")
    ]


def test_notes_above_the_header_and_a_subject_language_are_told_apart(reader, subjects, few, tmp_path):
    lines = [f"{name},{'ab'[n % 2]},{subjects[name] * (name in few)}" for n, name in enumerate(subjects)]
    text = complete(reader, tmp_path, "\n".join(["Depositor,Ana", "Tape,Subject language,Subject", *lines]))
    note, _, *found = parsed(text)
    assert note == ["Depositor", "Ana"] and [row[2] or row[5] for row in found] == list(subjects.values())


def test_a_sheet_with_no_header_gets_one_and_columns_can_be_named(reader, tmp_path):
    text = 'tape01\ttape02\t=bread\ntape02\ttape01\tbees\ntape03\tnone\t\t5" reel\n'
    header, *found = parsed(complete(reader, tmp_path, text, "b", ["C"]), "\t")
    topics = main_topics(reader)
    assert header == ["", "", "", "", *ADDED] and found[2] == ["tape03", "none", "", '5" reel', "", "", "", ""]
    assert [row[4] for row in found[:2]] == [f"topic {topics[name]}" for name in ("tape02.opus", "tape01.opus")]


def test_an_item_of_several_subjects_gets_each_and_the_public_learns_nothing_restricted(
    archive, subjects, few, tmp_path
):
    rest = {subject: int(name[4:6]) for name, subject in subjects.items() if name not in few}
    for name, number in zip(("AB1-007-A.opus", "AB1-007-B.opus"), (rest["bees"], rest["stars"]), strict=True):
        (archive.folder / f"tape{number:02}.opus").rename(archive.folder / name)
    archive.take_in()
    archive.label("topic", main_topics(archive)["AB1-007-A.opus"], "=Bienen")
    known = sorted(few)
    lines = [f"{a} | {b},{subjects[a]}; {subjects[b]}" for a, b in zip(known[:4], known[4:8], strict=True)]
    text = "\n".join(["id,dc:subject", "AB1-007,", *lines, *(f"{name},{subjects[name]}" for name in known[8:])])
    _, item, *_ = parsed(complete(archive, tmp_path, text))
    assert sorted(item[4].split("; ")) == ["bees", "stars"] and "=Bienen (" in item[2] and item[2][0] != "="
    archive.restrict("AB1-007-A.opus")
    _, item, *_ = parsed(complete(archive.public, tmp_path, text))
    assert item[4] == "stars" and "Bienen" not in item[2]


def test_subjects_are_divided_as_the_catalogue_divides_them():
    assert subjects_in([["Bees, honey"], ["bees."], ["honey", "n/a"]]) == [["Bees", "honey"], ["Bees"], ["honey"]]
    assert subjects_in([["bees, wax"], ["bees"]]) == [["bees", "wax"], ["bees"]]
    assert subjects_in([["Songs, sacred"], ["Songs, secular"]]) == [["Songs, sacred"], ["Songs, secular"]]
    assert subjects_in([["a, b; c"], ["a | b"]]) == [["a, b", "c"], ["a", "b"]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("id,title\n1,x", {}, "no column"),
        ('id,title\ntape01,"x\ntape02,y', {}, "line 2.*quotes"),
        ("id,title\ntape01,x", {"files": "title"}, "title.*names no recording"),
        ("id,title\ntape01,x", {"subjects": ["theme"]}, "it has id, title"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(reader, tmp_path, text, options, cause):
    with pytest.raises(UsageError, match=cause):
        complete(reader, tmp_path, text, **options)


def test_the_command_never_writes_over_the_sheet(indexed, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("Title,Tape\nBread,tape01\nLost,tape99\n")
    assert "never overwrites" in run("catalogue", sheet, sheet, "--store", indexed, code=2).stderr
    said = run("catalogue", sheet, tmp_path / "new.csv", "--store", indexed).stderr
    assert "column Tape" in said and "tape99" in said and "--subjects" in said
    assert "Bread,tape01,topic " in (tmp_path / "new.csv").read_text()


def test_subjects_that_have_nothing_to_do_with_the_speech_are_not_proposed(reader, subjects, tmp_path):
    lines = [f"{name},{'ab'[n % 2] * (n % 6 < 4)}" for n, name in enumerate(sorted(subjects, key=subjects.get))]
    assert not any(row[4] for row in parsed(complete(reader, tmp_path, "\n".join(["file,subject", *lines])))[1:])
