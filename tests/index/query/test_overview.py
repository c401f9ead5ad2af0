import csv
import time
from datetime import date, timedelta

import pytest
from making import EXAMPLES, drop, speech, wav
from running import ask, run
from using import main_topics, put, rows

from zrstream.topics import hierarchy


def test_a_second_language_is_a_collection_with_a_lasting_id_and_label(archive):
    """Speech played backwards shares its words with nothing else."""
    (first,) = archive.groups()
    archive.label("collection", first.id, "English")
    for number in range(1, 25):
        put(archive, f"other{number:02}.wav", wav(speech(number)[::-1]))
    for count in "auto", 6:
        archive.refresh(count)
        collections = {
            archive.topic(topic).collection for name, topic in main_topics(archive).items() if "tape" in name
        }
        assert collections == {first.id} and {each.label for each in archive.groups()} == {"English", ""}
    (other,) = {each.id for each in archive.groups()} - {first.id}
    run("label", "--collection", other, "Backwards", "--store", archive.path)
    assert f"Collection {other} Backwards" in run("query", "--store", archive.path).stdout
    shown = ask("query", archive.path, "--collection", other)
    assert [each["label"] for each in shown["collections"]] == ["Backwards"]
    assert all(name.startswith("other") for topic in shown["topics"] for name in topic["files"])
    assert ("collection", first.id, "English", "") in rows(archive, "labels") and not archive.unplaced()


def test_many_topics_stand_under_broad_ones_that_keep_their_labels(archive, subjects, monkeypatch):
    monkeypatch.setattr(hierarchy, "READABLE", 6)
    archive.refresh(12)
    broad = {
        group.id: {subjects[name] for n in group.topics for name in archive.topic(n).files}
        for group in archive.groups("broad")
    }
    assert sorted(map(len, broad.values())) == [1] * 4
    archive.label("broad", number := min(broad), "mine")
    assert "Broad topic" in (text := run("query", "--store", archive.path).stdout) and f"{number} mine" in text
    assert {topic["broad"] for topic in ask("query", archive.path, "--broad", number)["topics"]} == {number}
    archive.refresh(4)
    assert not archive.groups("broad") and [each.text for each in archive.unplaced()] == ["mine"]
    archive.refresh(13)
    (mine,) = [group for group in archive.groups("broad") if group.label]
    assert {subjects[name] for n in mine.topics for name in archive.topic(n).files} == broad[number]


def test_since_shows_the_new_topic_and_the_growing_one(empty, inbox, subjects, monkeypatch):
    late = [name for name in subjects if subjects[name] == "bees"] + [
        next(n for n in subjects if subjects[n] == "stars")
    ]
    drop(inbox, *(int(name[4:6]) for name in subjects if name not in late))
    with monkeypatch.context() as patch:
        patch.setattr(
            "zrstream.index.ingest.ingester.time", type("Past", (), {"time": lambda: time.time() - 9 * 86_400})
        )
        empty.take_in()
    drop(inbox, *(int(name[4:6]) for name in late))
    empty.take_in()
    empty.refresh()
    day = date.today() - timedelta(3)
    new, grown = ask("query", empty.path, "--since", day)["topics"]
    assert (new["new"], sorted(new["files"]), grown["files"]) == (True, late[:-1], late[-1:])
    assert (
        grown["growth"] == pytest.approx(0.2, abs=0.07)
        and "new" in run("query", "--since", day, "--store", empty.path).stdout
    )
    assert {row[0] for row in rows(empty, "files") if row[4] >= day.isoformat()} == set(late)
    empty.restrict(late[-1])
    assert len(empty.public.since(day)) == 1
    run("query", "--since", "01/02/2027", "--store", empty.path, code=2)


def test_recordings_that_share_a_voice_are_grouped_and_restricted_ones_are_not_named(archive):
    with open(EXAMPLES / "labels.csv", encoding="utf-8") as labels:
        speakers = {row["file"]: row["voice"] for row in csv.DictReader(labels)}
    found = rows(archive, "voices")
    assert len(found) >= 16 and len({(row[0], speakers[row[1]]) for row in found}) == len({row[0] for row in found})
    archive.restrict(found[0][1])
    assert found[0][1] not in repr(rows(archive.public, "voices"))
