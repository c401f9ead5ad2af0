import csv
import io
import json

import pytest
from running import run
from using import rows
from writing import taught

from zrstream.errors import UsageError
from zrstream.index import Archive


def test_the_likest_recordings_are_on_the_same_subject_and_share_words(indexed, subjects):
    found = json.loads(run("related", "tape01", "--json", "--limit", 5, "--store", indexed).stdout)["related"]
    assert [subjects[each["file"]] for each in found] == [subjects["tape01.opus"]] * 5
    for each in found:
        assert {(word["here"]["file"], word["there"]["file"]) for word in each["words"]} == {
            ("tape01.opus", each["file"])
        }
        assert all(word["here"]["term"] == word["there"]["term"] for word in each["words"])


def test_shared_words_show_their_spelling_or_their_name(indexed, inbox):
    with taught(indexed, inbox) as archive:
        spelt = [word.here for each in archive.related("tape09.opus") for word in each.words if word.here.spelling]
        archive.label("term", spelt[0].term, "named")
        shown = {
            (word.there.label, word.there.spelling) for each in archive.related("tape09.opus") for word in each.words
        }
        assert ("named", "") in shown


def test_the_export_lists_so_many_for_each_recording(indexed, subjects):
    table = list(csv.DictReader(io.StringIO(run("export", "related", "--limit", 3, "--store", indexed).stdout)))
    assert [row["file"] for row in table] == sorted([*subjects] * 3)
    assert all(subjects[row["file"]] == subjects[row["other"]] and row["file"] != row["other"] for row in table)


def test_a_span_is_judged_by_its_own_words(indexed):
    with Archive(indexed) as archive:
        words = [word for each in archive.related("tape01.opus", 5, 15) for word in each.words]
        assert words and all(word.here.end > 5 and word.here.start < 15 for word in words)
        for arguments in (9, 3), (500, 600), (0, None, 0), (float("nan"),):
            with pytest.raises(UsageError):
                archive.related("tape01.opus", *arguments)


def test_others_learn_nothing_of_restricted_speech(archive):
    first, second = (each.file for each in archive.related("tape01.opus", limit=2))
    archive.restrict(first)
    archive.restrict(second, start=0, end=20)
    found = {each.file: each.words for each in archive.public.related("tape01.opus", limit=30)}
    assert first not in found and first not in repr(rows(archive.public, "related"))
    assert found[second] and all(word.there.start > 20 for word in found[second])
    with pytest.raises(UsageError):
        archive.public.related(first)
