import shutil

import numpy as np
import pytest
from making import RATE, example, mp3, speech, wav
from outputs import heard, mentions
from running import run, states
from using import file_states, muted, put, retold, rows, scan

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.refresh.draft import draft_snapshot


def joined(*numbers):
    return wav(np.concatenate([speech(number) for number in numbers]))


def test_a_forgotten_recording_and_its_copies_leave_everything_at_once(archive):
    put(archive, "early.mp3", mp3(speech(3)))
    assert (
        put(
            archive,
            "compilation.wav",
            wav(np.concatenate([speech(5)[::-1][: 9 * RATE], speech(3), speech(6)[: 9 * RATE]])),
        )
        == "indexed"
    )
    assert "tape03" in mentions(archive)
    assert archive.affected("early.mp3") == ["compilation.wav", "early.mp3", "tape03.opus"]
    archive.forget("early.mp3")
    assert "tape03" not in (left := mentions(archive)) and "compilation" not in left
    later = {
        "same": example(3).read_bytes(),
        "other.wav": wav(speech(3)),
        "part.mp3": mp3(speech(3)[9 * RATE : 15 * RATE]),
    }
    assert [put(archive, *item) for item in later.items()] == ["forgotten"] * 3
    archive.refresh()
    assert "tape03" not in mentions(archive)
    assert archive.status()["files"]["forgotten"] == 6
    with pytest.raises(UsageError, match="forgotten"):
        archive.search("tape03.opus", 1, 2)


def test_a_refresh_in_flight_does_not_bring_it_back(archive):
    draft = draft_snapshot(archive._store, "terms")
    archive.forget("tape03.opus")
    assert archive.writer().publish(draft)
    assert "tape03" not in mentions(archive)
    assert archive.status()["topics_stale"]


def test_a_file_forgotten_before_it_is_read_takes_its_original_with_it(archive, inbox):
    (inbox / "new.mp3").write_bytes(mp3(speech(3)))
    archive.forget("new.mp3")
    assert "tape03" not in mentions(archive)
    assert archive.add(inbox / "new.mp3") == archive.file("tape03.opus")["state"] == "forgotten"


@pytest.mark.parametrize("stretch", [{}, {"start": 8, "end": 20}], ids=["whole", "stretch"])
def test_it_is_gone_from_the_disk_at_once(archive, stretch):
    with archive._store.read() as txn:
        rows = txn.speech[23]
    rows = rows[(rows["time"] >= 8 * 50) & (rows["time"] < 20 * 50)]
    traces = [*map(bytes, rows["frame"][::7]), rows["unit"][100:200, 0].tobytes()]
    put(archive, "word.wav", wav(speech(3)[4 * RATE : round(4.45 * RATE)][::-1]))
    archive.writer().checkpoint()

    def left():
        data = b"".join(path.read_bytes() for path in archive.path.rglob("*") if path.is_file())
        return sum(trace in data for trace in traces)

    assert left() == len(traces)
    archive.forget("tape24.opus", **stretch)
    assert left() == 0
    archive.writer().checkpoint()  # the writer's own index, from before, must not bring it back
    assert left() == 0


def test_a_stretch_leaves_every_output_and_every_copy_and_the_rest_stays(archive, inbox):
    master, before = example(3).read_bytes(), heard(archive, "tape03.opus")
    put(archive, "part.wav", wav(speech(3)[11 * RATE : 16 * RATE]))
    archive.forget("tape03.opus", start=10, end=18)
    assert put(archive, "shifted.wav", wav(np.concatenate([speech(5)[::-1], speech(3)[5 * RATE :]]))) == "indexed"
    shift = len(speech(5)) / RATE - 5
    for _ in range(2):
        assert not [span for span in heard(archive, "tape03.opus") if span[0] < 18 and span[1] > 10]
        assert not [span for span in heard(archive, "shifted.wav") if span[0] < 17.9 + shift and span[1] > 10.1 + shift]
        assert len(heard(archive, "tape03.opus")) > len(before) / 2
        archive.refresh()
    assert file_states(archive)["part.wav"] == "forgotten" and (inbox / "tape03.opus").read_bytes() == master
    with pytest.raises(UsageError, match="withdrawn"):
        archive.search("tape03.opus", 12, 13)
    archive.unforget("tape03.opus")
    archive.take_in()
    assert [span for span in heard(archive, "tape03.opus") if span[0] > 11 and span[1] < 17]
    assert file_states(archive)["part.wav"] in ("indexed", "duplicate")


def test_a_stretch_too_short_to_recognise_is_found_by_what_surrounds_it(archive):
    archive.forget("tape03.opus", start=12, end=12.4)
    put(archive, "tape03.opus", wav(speech(3)[3 * RATE :]))
    archive.refresh()
    spans = heard(archive, "tape03.opus")
    assert spans and not [span for span in spans if span[0] < 9.4 and span[1] > 9]


@pytest.mark.parametrize("change", ["grows", "grows and moves", "is cut"])
def test_a_file_stays_withdrawn_as_it_changes_and_so_does_its_speech(empty, inbox, change):
    whole = wav(np.concatenate([speech(1), speech(2)]))
    put(empty, "a.wav", whole if change == "is cut" else whole[: 44 + 24 * RATE])
    empty.forget("a.wav")
    (inbox / "a.wav").write_bytes(whole[: 20 * RATE] + whole[24 * RATE :] if change == "is cut" else whole)
    name = (inbox / "a.wav").rename(inbox / ("b.wav" if "moves" in change else "a.wav")).name
    empty.take_in()
    assert file_states(empty)[name] == put(empty, "other.mp3", mp3(speech(2))) == "forgotten"
    assert put(empty, name, example(5).read_bytes()) == "forgotten"
    assert put(empty, "unrelated.opus", example(5).read_bytes()) == "indexed"


def test_a_stretch_holds_in_a_file_that_is_still_growing(empty):
    whole = wav(speech(1))
    put(empty, "a.wav", whole[: 44 + 24 * RATE])
    empty.forget("a.wav", start=8, end=22)
    put(empty, "a.wav", whole)
    with empty._store.read() as txn:
        times = np.concatenate([rows["time"] for rows in txn.speech.values()]) / 50
    assert times.max() > 25 and not ((times >= 8) & (times < 22)).any()


@pytest.mark.parametrize("copied", [10**9, 10], ids=["whole", "not yet audio"])
def test_a_queued_file_stays_forgotten_when_it_is_renamed(empty, inbox, copied):
    (inbox / "new.wav").write_bytes(retold(3)[:copied])
    scan(empty)
    empty.forget("new.wav")
    with open((inbox / "new.wav").rename(inbox / "renamed.wav"), "ab") as file:
        file.write(retold(3)[copied:])
    empty.take_in()
    assert file_states(empty)["renamed.wav"] == "forgotten" and not rows(empty, "links")


def test_a_withdrawal_moves_with_its_file_when_all_are_renamed(archive, inbox):
    archive.forget("tape03.opus")
    for number in range(24, 0, -1):
        (inbox / f"tape{number:02}.opus").rename(inbox / f"tape{number + 1:02}.opus")
    archive.take_in()
    assert file_states(archive) == {f"tape{n:02}.opus": "forgotten" if n == 4 else "indexed" for n in range(2, 26)}


@pytest.mark.parametrize(("frontend", "seconds"), [("whisper", 2), ("sou", 12)])
@pytest.mark.parametrize("order", [1, -1])
def test_an_excerpt_goes_with_its_source_in_any_order(inbox, tmp_path, frontend, seconds, order):
    with Archive(tmp_path / "store", inbox, frontend=frontend) as archive:
        for name, samples in [("part.wav", speech(1)[4 * RATE :][: seconds * RATE]), ("whole.wav", speech(1))][::order]:
            put(archive, name, wav(samples))
        archive.forget("whole.wav")
        assert set(file_states(archive).values()) == {"forgotten"} and archive.status()["speech_hours"] == 0


@pytest.mark.parametrize("order", [1, -1])
def test_a_compilation_goes_and_comes_back_with_its_tape_and_its_other_tapes_stay(empty, inbox, order):
    for name, data in [("x.wav", joined(1, 2)), ("y.wav", joined(4)), ("both.wav", joined(1, 2, 4))][::order]:
        put(empty, name, data)
    empty.forget("x.wav")
    empty.take_in()
    assert file_states(empty) == {"x.wav": "forgotten", "y.wav": "indexed", "both.wav": "forgotten"}
    empty.unforget("x.wav")
    empty.take_in()
    assert "forgotten" not in file_states(empty).values() and not rows(empty, "decisions")


def test_undo_lists_all_that_it_lifts_and_a_redacted_copy_can_be_admitted_alone(store, inbox):
    run("forget", "tape03.opus", "--yes", "--store", store)
    (inbox / "redacted.wav").write_bytes(wav(muted(speech(3), 10, 20)))
    run("index", inbox, "--store", store)
    refused = run("forget", "--undo", "redacted.wav", "--store", store, code=2)
    assert refused.stdout.split() == ["redacted.wav", "tape03.opus"] and "--alone" in refused.stderr
    run("forget", "--undo", "--alone", "redacted.wav", "--store", store)
    with Archive(store, inbox) as archive:
        (inbox / "redacted.wav").write_bytes(wav(muted(speech(3), 10, 20), extra=b"note\2\0\0\0ab"))
        shutil.copy(example(3), inbox / "master.opus")
        archive.take_in()
        found = file_states(archive)
    assert (found["redacted.wav"], found["tape03.opus"], found["master.opus"]) == ("indexed", "forgotten", "forgotten")


def test_counts_are_right_at_once_when_a_topics_main_recordings_go(archive):
    archive.refresh(2)
    big, small = sorted(archive.topics(), key=lambda topic: -topic.recordings)
    archive.forget(*big.files)
    left = {topic.id: topic for topic in archive.topics()}
    assert left[big.id].recordings == big.recordings - 10 == len(left[big.id].files)
    assert left[small.id].recordings == small.recordings and sum(t.share for t in left.values()) == pytest.approx(1)
    archive.forget(*left[big.id].files)
    assert "tape" in run("query", "--store", archive.path).stdout and len(archive.topics()) == 1


def test_the_command_asks_first_and_can_be_undone(store, inbox):
    assert "--yes" in run("forget", "tape03.opus", "--store", store, code=2).stderr
    assert "nothing.wav" in run("forget", "tape03.opus", "nothing.wav", "--yes", "--store", store, code=2).stderr
    assert states(store)["tape03.opus"] == "indexed"
    run("forget", inbox / "tape03.opus", "--yes", "--store", store)
    run("index", inbox, "--store", store)
    assert states(store)["tape03.opus"] == "forgotten"
    run("forget", "--undo", "tape03.opus", "--store", store)
    run("index", inbox, "--store", store)
    with Archive(store) as archive:
        assert archive.file("tape03.opus")["topics"] and archive.check() == []


def test_one_programme_of_a_half_track_tape_goes_alone_and_both_go_with_the_tape(empty):
    put(empty, "tape.wav", wav(np.column_stack([speech(1)[: 30 * RATE], speech(2)[: 30 * RATE]])))
    assert put(empty, "side.wav", wav(speech(1)[: 30 * RATE])) == "duplicate"
    empty.forget("side.wav")
    assert file_states(empty) == {"side.wav": "forgotten", "tape.wav": "indexed"}
    assert [channel for _, channel, *_ in empty.timelines()] == ["channel 2"]
    empty.forget("tape.wav")
    assert put(empty, "other side.wav", wav(speech(2)[: 30 * RATE])) == "forgotten" and not empty.timelines()
