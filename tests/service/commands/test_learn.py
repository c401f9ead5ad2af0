"""`learn`, `word` and `search --text`, and the watcher's learning."""

import shutil

import pytest
from running import ask, run, status, until, watching
from writing import TRANSCRIPTS, sentences_of, taught, texts

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.service.transcripts.folders import files_in
from zrstream.service.transcripts.intake import take_transcripts

CUE = "1\n00:00:01,000 --> 00:00:03,000\n{}\n"


def taken(archive, *paths):
    return take_transcripts(archive, [(path, ()) for path in files_in(paths)])


def test_the_examples_find_their_recordings_from_anywhere(archive, tmp_path):
    elsewhere = shutil.copytree(TRANSCRIPTS, tmp_path / "far" / "away")
    (elsewhere / "tape04.eaf").rename(elsewhere / "only its link tells.eaf")
    (elsewhere / "catalogue.csv").write_text("file,label\ntape01.opus,baking\n")
    outcomes = taken(archive, tmp_path / "far")
    assert [each.problem for each in outcomes] == [""] * 8
    assert outcomes[0].taken.endswith("7 sentence(s) of tape04.opus, from text")
    assert texts(archive, "tape04") == [each.text for each in sentences_of(4)]
    with pytest.raises(UsageError, match="no file or folder"):
        files_in([tmp_path / "absent"])


def test_the_recording_beside_a_transcript_wins_over_its_namesakes(archive, inbox):
    for number, folder in enumerate("ab", 1):
        (inbox / folder).mkdir()
        (inbox / f"tape0{number}.opus").rename(inbox / folder / "side.opus")
    archive.take_in()
    for path in (inbox / "b" / "side.srt", inbox / "side.srt"):
        path.write_text(CUE.format("Hello"))
    beside, above = taken(archive, inbox)
    assert beside.taken.endswith("of b/side.opus")
    assert "could be a/side.opus or b/side.opus" in above.problem


def test_transcripts_that_exchange_names_with_their_recordings_lose_nothing(archive, inbox):
    for name, text in ("tape01", "The first tape"), ("tape02", "Another one"):
        (inbox / f"{name}.srt").write_text(CUE.format(text))
    taken(archive, inbox)
    for suffix in ".opus", ".srt":
        for old, new in ("tape01", "spare"), ("tape02", "tape01"), ("spare", "tape02"):
            (inbox / f"{old}{suffix}").rename(inbox / f"{new}{suffix}")
    assert ["has changed" in each.problem for each in taken(archive, inbox)] == [True, True]
    archive.take_in()
    assert [each.problem for each in taken(archive, inbox)] == ["", ""]
    assert texts(archive, "tape01") + texts(archive, "tape02") == ["Another one", "The first tape"]


def test_the_transcript_of_a_withdrawn_recording_goes_to_no_other(archive, tmp_path):
    archive.forget("tape04")
    (outcome,) = taken(archive, shutil.copy(TRANSCRIPTS / "tape04.eaf", tmp_path / "tape05.eaf"))
    assert "tape04.opus has no indexed speech: it is forgotten" in outcome.problem


def test_a_table_with_a_lost_name_keeps_what_it_gave_for_that_recording(archive, tmp_path):
    (table := tmp_path / "said.csv").write_text("file,start,end,text\ntape01,1,3,One\nD:\\TAPE02.wav,1,3,Two\n")
    taken(archive, table)
    table.write_text("file,start,end,text\ntape01,1,3,Uno\ntape2,1,3,Dos\n")
    assert "no recording named tape2 " in taken(archive, table)[0].problem
    assert texts(archive, "tape01") + texts(archive, "tape02") == ["Uno", "Two"]


def test_a_translation_never_hides_what_was_said(archive, tmp_path):
    (said := tmp_path / "tape03.en.srt").write_text(CUE.format("My first loaf was as heavy as a brick"))
    (other := tmp_path / "tape03.fr.srt").write_text(CUE.format("Mon premier pain pesait comme une brique"))
    assert ["neither was taken" in each.problem for each in taken(archive, said, other)] == [True, True]
    assert texts(archive, "tape03") == []
    taken(archive, said)
    assert "tape03.en.srt, as a translation would" in taken(archive, said, other)[1].problem
    assert texts(archive, "tape03") == ["My first loaf was as heavy as a brick"]


def test_a_corrected_copy_holds_only_its_corrections(archive, tmp_path):
    rows = "file,start,end,text\ntape01,1,3,One loaf of bread\ntape01,4,6,Two {} of bread\n"
    for name, word in (("first", "loafs"), ("copy", "loafs"), ("corrected", "loaves")):
        (tmp_path / f"{name}.csv").write_text(rows.format(word))
        (outcome,) = taken(archive, tmp_path / f"{name}.csv")
    assert outcome.taken.endswith("1 were there already")
    assert texts(archive, "tape01") == ["One loaf of bread", "Two loaves of bread"]
    assert archive.status()["transcripts"]["taken"] == 2
    archive.undo(outcome.new)
    assert texts(archive, "tape01") == ["One loaf of bread", "Two loafs of bread"]


def test_the_command_names_a_bad_file_and_takes_the_rest(store, tmp_path):
    (good := tmp_path / "tape01.srt").write_text(CUE.format("Hello"))
    (bad := tmp_path / "tape02.eaf").write_text("<ANNOTATION_DOCUMENT")
    said = run("learn", bad, good, "--store", store, code=2).stderr
    assert str(bad) in said and "1 sentence(s) of tape01.opus" in said and "too little to learn" in said
    assert "not learned" in run("status", "--store", store).stdout


def test_keywords_show_as_guesses_and_a_typed_word_is_found_and_marked(indexed, inbox):
    with taught(indexed, inbox) as archive:
        keyword = next(each for topic in archive.topics() for each in topic.keywords)
    store = archive.path
    assert f"{keyword.text}?" in run("query", "--store", store).stdout
    keywords = [each for topic in ask("query", store)["topics"] for each in topic["keywords"]]
    assert {"term": keyword.term, "text": keyword.text, "guessed": True} in keywords
    hit = next(each for each in ask("search", store, "--text", "Passengers")["hits"] if "confirmed" not in each)
    run("word", "passengers", hit["file"], "--start", hit["start"], "--end", hit["end"], "--store", store)
    with Archive(store) as archive:
        assert [(mark.file, mark.start, mark.end) for mark in archive.marks("passengers")] == [
            (hit["file"], hit["start"], hit["end"])
        ]


def test_the_daemon_reads_transcripts_as_they_come_and_change(store, inbox):
    def said():
        with Archive(store) as archive:
            return texts(archive, "tape01")

    (inbox / "tape01.srt").write_text(CUE.format("First"))
    (inbox / "later.srt").write_text(CUE.format("Early"))
    with Archive(store, inbox) as archive:
        archive.take_in()
        assert archive.status()["transcripts"] == {"taken": 0, "seen": 2, "unread": 2, "failed": []}
    with watching(inbox, store, settings="learn = true"):
        until(lambda: said() == ["First"])
        assert [each["file"] for each in status(store)["transcripts"]["failed"]] == ["later.srt"]
        (inbox / "tape01.srt").write_text(CUE.format("Second"))
        (inbox / "tape02.opus").rename(inbox / "later.opus")
        until(lambda: said() == ["Second"] and status(store)["transcripts"]["taken"] == 2)
        until(lambda: not status(store)["spelling_stale"])
    assert store.with_suffix(".log").read_text().count("no recording named later") == 1
