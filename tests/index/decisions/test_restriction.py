import numpy as np
import pytest
from making import RATE, mp3, speech, wav
from outputs import heard, mentions
from running import ask, run
from using import put, rows

from zrstream.errors import UsageError
from zrstream.index import Archive


def test_a_restricted_recording_and_its_copies_are_the_curators_alone(archive):
    put(archive, "secret-early.mp3", mp3(speech(3)))
    before, (topic,) = rows(archive, "documents"), [t for t in archive.topics() if "tape03.opus" in t.files]
    clip = archive.term(
        rows(archive, "terms")[[row[1] for row in rows(archive, "terms")].index("tape03.opus")][0]
    ).clips
    archive.restrict("secret-early.mp3")
    put(archive, "secret-late.wav", wav(speech(3)[5 * RATE : 15 * RATE]))
    assert rows(archive, "documents") == before and archive.file("tape03.opus")["restricted"] == "all"
    for _ in range(2):
        public = mentions(archive.public) + repr(rows(archive.public, "files") + rows(archive.public, "decisions"))
        assert "tape03" not in public and "secret" not in public and "tape03" in mentions(archive)
        assert archive.public.topic(topic.id).recordings == topic.recordings - 1
        archive.refresh()
    assert len(archive.public.topic(topic.id).clips) == 10
    assert "tape03.opus" not in {each.file for each in archive.public.listen(clip)}
    for name in "tape03.opus", "tape03", "secret-late.wav":
        with pytest.raises(UsageError, match="no file named"):
            archive.public.file(name)
    archive.unrestrict("tape03.opus")
    assert "tape03" in mentions(archive.public)


def test_a_restricted_stretch_is_left_out_wherever_it_is_heard(archive):
    archive.restrict("tape03.opus", start=10, end=20)
    put(archive, "quote.wav", wav(np.concatenate([speech(3)[12 * RATE : 18 * RATE], speech(5)[::-1]])))
    archive.refresh()
    for name, start, end in ("tape03.opus", 10, 20), ("quote.wav", 0.3, 5.7):
        inside = [
            [span for span in heard(reader, name) if span[0] < end and start < span[1]]
            for reader in (archive, archive.public)
        ]
        assert inside[0] and not inside[1] and heard(archive.public, name)


def test_a_restriction_holds_through_renaming_retagging_and_replacing(archive, inbox):
    archive.restrict("tape03.opus")
    (inbox / "tape03.opus").unlink()
    (inbox / "moved.wav").write_bytes(wav(speech(3)))
    archive.take_in()
    assert "moved" in mentions(archive) and "moved" not in mentions(archive.public)
    put(archive, "moved.wav", wav(speech(7)[::-1]))
    archive.refresh()
    assert "moved" not in mentions(archive.public) + repr(rows(archive.public, "files"))


def test_reports_and_audio_files_leave_it_out_unless_told(store, tmp_path):
    clip = ask("query", store)["topics"][0]["clips"][0]
    assert run("restrict", clip["file"], "--store", store).stdout == clip["file"] + "\n"
    for flags in [], ["--all"]:
        run("report", tmp_path / "report", *flags, "--store", store)
        run("audio", medley := tmp_path / f"{len(flags)}.wav", "--term", clip["term"], *flags, "--store", store)
        for path in tmp_path / "report" / "index.html", medley.with_suffix(".wav.csv"):
            assert (clip["file"] in path.read_text("utf-8")) == bool(flags)
    for command in ("query", "--json"), ("export", "links"):
        assert clip["file"] in run(*command, "--store", store).stdout
        assert clip["file"] not in run(*command, "--public", "--store", store).stdout


def test_a_catalogues_access_column_restricts_and_opens(store, inbox, tmp_path):
    def imported(text, code=0):
        (tmp_path / "catalogue.csv").write_text(text, "utf-8-sig")
        result = run("restrict", "--import", tmp_path / "catalogue.csv", "--store", store, code=code)
        with Archive(store, inbox) as archive:
            archive.take_in()
            return result.stderr, {row[0] for row in rows(archive, "files")} - {
                row[0] for row in rows(archive.public, "files")
            }

    sheet = (
        "Deposit 7\r\nTitle;File;Access\r\na;TAPE01;Closed\r\nb;tape02;Family only\r\nc;tape03;Open\r\nd;tape04;\r\n"
    )
    log, closed = imported(sheet + "e;coming.wav;restricted\r\n")
    assert closed == {"tape01.opus", "tape02.opus"} and "coming.wav is not in the folder" in log
    (inbox / "coming.wav").write_bytes(wav(speech(9)))
    log, closed = imported("file,access\ntape01,public\ntape02,closed\n")
    assert closed == {"coming.wav", "tape02.opus", "tape09.opus"} and "tape01.opus is no longer restricted" in log
    log, unchanged = imported("file,access\ntape02,open\ntape05,no\n", code=2)
    assert "line 3" in log and unchanged == closed
