from making import drop
from outputs import heard, mentions
from running import ask, run, states
from using import main_topics

from zrstream.encoder import identity
from zrstream.index import Archive


def test_every_decision_is_carried_over_also_one_made_meanwhile(archive, subjects):
    archive.refresh(5)
    first, second, third, *_ = archive.topics()
    archive.label("topic", first.id, "first")
    archive.label("term", (word := first.clips[0]).term, "word")
    archive.label("term", (hidden := second.clips[0]).term, hidden=True)
    archive.assign(third.files[0], first.id)
    archive.forget("tape04.opus", start=5, end=15)
    archive.restrict("tape05.opus")
    before = main_topics(archive)

    def take_in(fresh):
        fresh.take_in()
        run("label", "--topic", second.id, "second", "--store", archive.path)
        run("forget", "tape03.opus", "--yes", "--store", archive.path)
        assert fresh.file("tape03.opus")["state"] == "forgotten"

    archive.reindex(take_in=take_in)
    assert [archive.topic(each.id).label for each in (first, second)] == ["first", "second"]
    assert main_topics(archive)[third.files[0]] == first.id and len(archive.topics()) == 5
    assert sum(main_topics(archive).get(name) == topic for name, topic in before.items()) >= 20
    assert any(c.file == word.file and c.start < word.end and word.start < c.end for c in archive.term(word.term).clips)
    assert (archive.term(word.term).label, archive.term(hidden.term).hidden) == ("word", True)
    assert "tape03" not in mentions(archive) and "tape05" not in mentions(archive.public) and not archive.unplaced()
    assert not [span for span in heard(archive, "tape04.opus") if span[0] < 15 and span[1] > 5]
    assert not (archive.path / ".reindexing").exists()


def test_an_old_store_keeps_its_model_until_it_is_reindexed(inbox, tmp_path, monkeypatch):
    drop(inbox, 1, 2)
    with Archive(tmp_path / "store", inbox) as archive:
        archive.take_in()
        old = archive.status()["model"]
    newer, shipped = "whisper-tiny/newer", identity.projection_file
    monkeypatch.setitem(identity.CURRENT, "whisper", newer)
    for module in "encoder.identity", "encoder.acoustic":
        monkeypatch.setattr(f"zrstream.{module}.projection_file", lambda name: shipped(old if name == newer else name))
    drop(inbox, 3)
    with Archive(tmp_path / "store", inbox) as archive:
        archive.take_in()
        assert archive.status()["model"] == old
        archive.reindex()
        assert (archive.status()["model"], archive.status()["files"]["indexed"]) == (newer, 3)
    assert "acoustic model" in run("index", inbox, "--store", tmp_path / "store", code=5).stderr


def test_missing_audio_is_not_dropped_unasked(inbox, tmp_path):
    drop(inbox, 1, 2, 3)
    run("index", inbox, "--frontend", "sou", "--store", store := tmp_path / "store")
    (inbox / "tape01.opus").rename(inbox / "renamed.opus")
    for harm in (lambda: (inbox / "tape02.opus").write_bytes(b"junk")), (inbox / "tape02.opus").unlink:
        harm()
        refusal = run("reindex", "--frontend", "whisper", "--store", store, code=3).stderr.splitlines()[-1]
        assert "1 recording(s)" in refusal and "tape02.opus" in refusal and ask("status", store)["model"] == "sou/1"
    run("reindex", "--frontend", "whisper", "--drop-missing", "--store", store)
    assert states(store) == {"renamed.opus": "indexed", "tape03.opus": "indexed"}
    assert ask("status", store)["model"] == identity.WHISPER
