import pytest
from making import drop
from running import ask, run, table
from using import main_topics, put, retold, rows

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.refresh.draft import draft_snapshot


def groups(archive):
    topics = main_topics(archive)
    return {frozenset(name for name in topics if topics[name] == topic) for topic in topics.values()}


def test_a_merge_holds_as_the_archive_grows_and_at_any_count_until_it_is_undone(empty, inbox, subjects):
    drop(inbox, *range(1, 19))
    empty.take_in()
    empty.refresh()
    first, second, *_ = empty.topics()
    both = {subjects[first.files[0]], subjects[second.files[0]]}
    (number,) = empty.merge(first.id, second.id)
    assert len(empty.topics()) == 3 and empty.topic(first.id).id == empty.topic(second.id).id
    drop(inbox, *range(19, 25))
    empty.take_in()
    for count in "auto", 3:
        empty.refresh(count)
        assert {name for name in subjects if subjects[name] in both} in groups(empty)
    empty.refresh(8)
    assert len(empty.topics()) in (7, 8)
    assert any(group >= {*first.files, *second.files} for group in groups(empty))
    empty.refresh("auto")
    empty.undo(number)
    assert groups(empty) == {frozenset(n for n in subjects if subjects[n] == each) for each in subjects.values()}


def test_a_split_parts_two_subjects_and_new_recordings_follow_it(archive, subjects):
    apart = groups(archive)
    archive.refresh(3)
    mixed = max(archive.topics(), key=lambda topic: topic.recordings)
    archive.split(mixed.id)
    assert groups(archive) == apart
    name = min(archive.topics(), key=lambda topic: -topic.id).files[0]
    put(archive, "again.wav", retold(int(name[4:6])))
    archive.refresh()
    assert len(archive.topics()) == 4 and main_topics(archive)["again.wav"] == main_topics(archive)[name]
    archive.undo(archive.last_correction("split", main_topics(archive)[name]))
    assert len(archive.topics()) == 3


def test_an_assigned_recording_or_stretch_stays_put_and_is_marked(archive, inbox):
    home, away, third, _ = archive.topics()
    archive.assign(home.files[0], away.id)
    archive.assign(home.files[1], third.id, start=10, end=20)
    (inbox / home.files[0]).rename(inbox / "moved.opus")
    put(archive, "again.wav", retold(5))
    archive.take_in()
    for model in "terms", "lltm":
        archive.refresh(topic_model=model)
        assert [
            (each["topic"], each["weight"], each["assigned"]) for each in archive.file("moved.opus")["timeline"]
        ] == [(away.id, 1, True)]
        timeline = archive.file(home.files[1])["timeline"]
        assert [(each["topic"], "assigned" in each) for each in timeline] == [
            (home.id, False),
            (third.id, True),
            (home.id, False),
        ]
        assert (timeline[1]["start"], timeline[1]["end"]) == pytest.approx((10, 20), abs=0.8)
    archive.undo(archive.last_correction("assign", "moved.opus"))
    assert main_topics(archive)["moved.opus"] == home.id


def test_a_refresh_that_began_before_a_correction_does_not_undo_it(archive):
    draft = draft_snapshot(archive._store, "terms")
    archive.merge(1, 2)
    assert not archive.writer().publish(draft) and len(archive.topics()) == 3


def test_a_correction_whose_speech_has_gone_is_listed(archive):
    name = archive.topic(1).files[0]
    number = archive.assign(name, 2)
    archive.forget(name)
    archive.refresh()
    assert [(each.id, each.kind) for each in archive.unplaced()] == [(number, "assign")]


def test_the_commands_hint_at_a_merge_and_can_be_taken_back(store):
    run("label", "--topic", 1, "Bees", "--store", store)
    assert "merge --topic 1 --topic 2" in run("label", "--topic", 2, "bees", "--store", store).stderr
    assert "zrstream undo 3" in run("merge", "--topic", 1, "--topic", 2, "--store", store).stderr
    assert len(ask("query", store)["topics"]) == 3 and not ask("status", store)["unplaced"]
    assert "one topic already" in run("merge", "--topic", 1, "--topic", 2, "--store", store, code=2).stderr
    run("merge", "--undo", "--topic", 1, "--store", store)
    assert sorted(topic["label"] for topic in ask("query", store)["topics"]) == ["", "", "Bees", "bees"]
    run("undo", 1, "--store", store)
    assert [row["text"] for row in table("decisions", store)] == ["bees"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda a: a.merge(1, 99),
        lambda a: a.split(0),
        lambda a: a.assign("tape01.opus", 1, 900),
        lambda a: a.undo(7),
        lambda a: a.forget("tape01.opus", start=900),
        lambda a: a.restrict("tape01.opus", start=5, end=4),
    ],
)
def test_a_bad_decision_is_refused(indexed, mistake):
    with Archive(indexed) as archive:
        with pytest.raises(UsageError):
            mistake(archive)
        assert not rows(archive, "decisions")
