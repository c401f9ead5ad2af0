import csv
import io
import json
import shutil

import pytest
from making import EXAMPLES, mp3, speech
from running import run

from zrstream.errors import UsageError
from zrstream.index import Archive


@pytest.fixture(scope="module")
def few(subjects):
    """Two recordings of each subject."""
    return {name: s for s in sorted(set(subjects.values())) for name in [n for n in subjects if subjects[n] == s][:2]}


def saved(path, labels):
    path.write_text("file,label\n" + "".join(f"{name},{label}\n" for name, label in labels.items()), "utf-8")
    return path


def test_a_few_labels_spread_to_the_rest(indexed, subjects, few, tmp_path):
    result = run("classify", saved(tmp_path / "few.csv", few), "--store", indexed)
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert header == ["file", "label", "confidence"]
    assert {name: label for name, label, _ in rows} == {n: s for n, s in subjects.items() if n not in few}
    assert all(0.25 < float(confidence) <= 1 for *_, confidence in rows)
    assert "accuracy: 100.0% of 8" in result.stderr


def test_a_spreadsheets_file_gives_the_same_result_and_an_unknown_name_is_reported(indexed, few, tmp_path):
    clean, lines = run("classify", saved(tmp_path / "few.csv", few), "--store", indexed), ["Label;Notes;FILE", ";;"]
    for n, (name, label) in enumerate(few.items()):
        typed = [name.upper(), name.removesuffix(".opus"), str(EXAMPLES / name), f".\\{name}"][n % 4]
        lines += [f'{label.upper() + "." if n % 2 else label} ;"a; b";{typed}', ""]
    lines += [";to do;tape24.opus", "bees;;tape99.opus"]
    (tmp_path / "messy.csv").write_text("\r\n".join(lines), "utf-8-sig")
    messy = run("classify", tmp_path / "messy.csv", "--store", indexed)
    assert messy.stdout == clean.stdout and "tape99.opus: no such file" in messy.stderr
    assert "4 labels: baking (2), " in messy.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tape01.opus,a\ntape02.opus,b", "no header line"),
        ("file,label\ntape01.opus,a\ntape01.opus,b", "line 3"),
        ("file,label\ntape01.opus,a\nTAPE01,b\ntape02.opus,b", "one recording"),
        ("file,label\n,a", "has no file"),
        ("file,label\ntape01.opus,a\nnone.wav,b", "none.wav"),
        ("file,label\n", "at least"),
    ],
)
@pytest.mark.parametrize("command", ["classify", "evaluate"])
def test_a_bad_label_file_is_refused_with_its_cause(indexed, tmp_path, command, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    result = run(command, tmp_path / "bad.csv", "--store", indexed, code=2)
    assert cause in result.stderr and not result.stdout


def test_one_example_a_label_is_enough_and_a_formula_stays_text(indexed, tmp_path):
    result = run(
        "classify", saved(tmp_path / "two.csv", {"tape01.opus": "=1+1", "tape02.opus": "b"}), "--store", indexed
    )
    assert "no cross-validated" in result.stderr
    assert {row["label"] for row in csv.DictReader(io.StringIO(result.stdout))} == {"'=1+1", "b"}


def test_labels_that_cut_across_the_subjects_get_a_low_accuracy_and_confidence(indexed, subjects):
    ordered = sorted(subjects, key=subjects.get)
    with Archive(indexed) as archive:
        result = archive.classify({name: "ab"[n % 2] for n, name in enumerate(ordered) if n % 6 < 4})
    assert result.accuracy < 0.7 and max(guess.confidence for guess in result.guesses) < 0.7


def test_copies_share_a_label_and_a_withdrawn_or_ambiguous_name_is_not_used(archive, inbox, subjects, few):
    first, other = next(iter(few)), next(name for name in subjects if name not in few)
    (inbox / "access").mkdir()
    (inbox / "access" / "copy.mp3").write_bytes(mp3(speech(int(first[4:6]))))
    archive.add(inbox / "access" / "copy.mp3")
    archive.forget(other)
    result = archive.classify(few | {other: "secret"})
    guesses = {guess.file: (guess.label, guess.confidence) for guess in result.guesses}
    assert guesses["access/copy.mp3"] == (few[first], 1) and other not in guesses
    assert result.skipped == {other: "its state is forgotten"}
    shutil.copy(inbox / list(few)[1], inbox / "access" / "copy.opus")
    archive.add(inbox / "access" / "copy.opus")
    with pytest.raises(UsageError, match="full name"):
        archive.classify(few | {"copy": "x"})


def test_evaluate_scores_the_topics_and_names_each(indexed, subjects, tmp_path):
    figures = json.loads(run("evaluate", EXAMPLES / "labels.csv", "--json", "--store", indexed).stdout)
    assert [figures[name] for name in ("recordings", "nmi", "purity", "entropy", "b_cubed")] == [24, 1, 1, 0, 1]
    assert {topic["label"] for topic in figures["topics"]} == set(subjects.values())

    merged = {name: "[bold]sky" if subject in ("bees", "stars") else subject for name, subject in subjects.items()}
    text = run("evaluate", saved(tmp_path / "merged.csv", merged), "--store", indexed).stdout
    assert "NMI      0.857" in text and "B-cubed  0.857" in text and text.count("[bold]sky") == 2


def test_without_topics_both_say_why(empty):
    for method in empty.classify, empty.evaluate:
        with pytest.raises(UsageError, match="Too little audio"):
            method({"a.wav": "a", "b.wav": "b"})
