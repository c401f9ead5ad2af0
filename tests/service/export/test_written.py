"""The exports that carry words, from a store that has learned to spell."""

import csv
import io
import zipfile
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pympi
import pytest
from making import RATE, decode, mp3, offset_s, speech
from praatio import textgrid
from running import run
from transcribing import MEANT, SAID, aligned, dependent, eaf, grid, saved
from using import main_topics, put, rows
from writing import SECRET, sentences_of, taught

from zrstream.audio.clip import CONTEXT_S
from zrstream.errors import UsageError
from zrstream.index import TABLES
from zrstream.service.commands.label_import import import_labels
from zrstream.service.export.annotations import copy_writers
from zrstream.service.export.concordance import concordance_zip, write_concordance
from zrstream.service.export.exports import export_files, export_table
from zrstream.service.export.new_files import write_new
from zrstream.service.export.spreadsheet import write_csv
from zrstream.service.transcripts import is_transcript, read_transcript


@pytest.fixture(scope="module")
def archive(indexed, tmp_path_factory):
    """Shared, so each test changes only what no other looks at. The second sentence of tape09 is restricted."""
    (inbox := tmp_path_factory.mktemp("written") / "inbox").mkdir()
    with taught(indexed, inbox) as opened:
        opened.restrict("tape09", start=sentences_of(9)[1].start, end=sentences_of(9)[1].end)
        opened.restrict("tape20")
        yield opened


def text_of(reader, kind, limit=None):
    export_table(reader, kind, out := io.StringIO(), limit)
    return out.getvalue()


def table(reader, kind, limit=None):
    return list(csv.DictReader(io.StringIO(text_of(reader, kind, limit))))


def add_to(archive, kind, folder, *own, names=()):
    return write_new(archive, copy_writers(archive, archive, kind, folder, own, names, False))


def test_the_word_list_counts_what_the_other_tables_hold_and_marks_its_guesses(archive):
    for reader in archive.public, archive:
        lexicon, places = table(reader, "lexicon"), table(reader, "terms")
        assert {row["term"]: int(row["occurrences"]) for row in lexicon} == Counter(row["term"] for row in places)
        assert (counts := [int(row["occurrences"]) for row in lexicon]) == sorted(counts, reverse=True)
        assert ("tape20.opus" in {row["file"] for row in lexicon}) == (reader is archive)
    stretches = [row for row in table(archive, "passages") if float(row["weight"]) > 0.5]
    for word in lexicon[:20]:
        own = [row for row in places if row["term"] == word["term"]]
        assert int(word["recordings"]) == len({row["file"] for row in own})
        topics = Counter(s["topic"] for row in own for s in stretches if s["file"] == row["file"])
        assert topics[word["topic"]] == max(topics.values())
        assert (word["file"], word["start"]) in {(row["file"], row["start"]) for row in own}
        assert word["label"] or (word["spelling"] == own[0]["spelling"] and word["spelling"].endswith("?"))
    assert table(archive, "lexicon", 3) == lexicon[:3]


def test_a_filled_in_word_list_names_its_terms_and_one_word_is_one_row(archive, tmp_path):
    def fill(lexicon):
        with open(tmp_path / "words.csv", "w", encoding="utf-8-sig", newline="") as out:
            csv.writer(out, delimiter=";").writerows([lexicon[0], *(row.values() for row in lexicon)])
        return import_labels(archive, tmp_path / "words.csv")

    first, second, third, *_ = lexicon = table(archive, "lexicon", 40)[30:]
    first["label"] = second["label"] = "=ɔ́bvɛ́"
    third |= {"term": "999999", "label": "ended"}
    assert fill(lexicon) == 3
    assert [(mark.file, mark.start) for mark in archive.marks("ended")] == [(third["file"], float(third["start"]))]
    (word,) = [row for row in table(archive, "lexicon") if row["label"] == "'=ɔ́bvɛ́"]
    assert int(word["occurrences"]) == len(archive.term(int(word["term"])).clips) > int(first["occurrences"])
    assert not word["spelling"] and fill([word | {"label": "obve"}]) == 1
    assert [archive.term(int(row["term"])).label for row in (first, second)] == ["obve", "obve"]
    with pytest.raises(UsageError, match="line 3: there is no term 999999; nothing"):
        fill([word | {"label": "other"}, third | {"file": ""}])
    with pytest.raises(UsageError, match=r"line 2: #NAME\? is what the spreadsheet made"):
        fill([word | {"label": "#NAME?"}])
    assert archive.term(int(word["term"])).label == "obve"


def test_keywords_follow_the_older_columns_with_their_marks(archive):
    keywords = {str(topic.id): "; ".join(map(str, topic.keywords)) for topic in archive.topics()}
    assert any("?" in text for text in keywords.values())
    for kind in "topics", "documents", "passages":
        assert {(row["topic"], [*row.values()][-1]) for row in table(archive, kind)} == keywords.items()
    assert any(row["term_spelling"].endswith("?") for row in table(archive, "summaries"))


def test_blocks_give_the_same_text_as_rows(archive):
    archive.label("term", rows(archive, "lexicon")[50][0], '-a, "b"')
    for kind in (kind for kind in TABLES if TABLES[kind].long):
        write_csv(slow := io.StringIO(), *archive.public.table(kind))
        assert text_of(archive.public, kind) == slow.getvalue() and "tape20" not in slow.getvalue()


def test_drafts_say_which_rows_are_guesses_and_only_checked_rows_come_back(archive, tmp_path):
    drafts = table(archive, "drafts")
    assert len({row["file"] for row in drafts if row["guessed"] == "yes"}) >= 22
    written = [row["text"] for row in drafts if row["guessed"] == "no"]
    assert sentences_of(4)[0].text in written and SECRET in str(written)
    assert SECRET not in (public := text_of(archive.public, "drafts")) and "tape20" not in public
    (path,) = export_files(archive, "drafts", tmp_path)
    assert [line.text for line in read_transcript(path).lines] == written


def test_tiers_hold_drafts_and_only_named_terms_and_are_not_learned_from(archive, tmp_path):
    term = archive.term(archive.topic(main_topics(archive)["tape09.opus"]).clips[0].term)
    clip = next(each for each in term.clips if each.file not in ("tape04.opus", "tape09.opus"))
    archive.label("term", clip.term, "the word")
    drafts = [(each.start, each.end, each.text) for each in archive.sentences(clip.file) if each.guessed and each.text]
    (path,), (other,) = (export_files(archive, kind, tmp_path, [clip.file]) for kind in ("textgrid", "elan"))
    tiers = {tier.name: [*map(tuple, tier.entries)] for tier in textgrid.openTextgrid(str(path), False).tiers}
    assert tiers["draft"] == drafts and tiers["topics"][0][2].endswith("?")
    assert any(a < clip.end and clip.start < b for a, b, _ in tiers["terms"]) and "term " not in str(tiers["terms"])
    for name, spans in tiers.items():
        read = pympi.Eaf(str(other)).get_annotation_data_for_tier(name)
        assert [(a / 1000, b / 1000, text) for a, b, text in read] == spans
    for kind in "elan", "textgrid":
        with pytest.raises(UsageError, match="not clear"):
            read_transcript(*export_files(archive, kind, tmp_path / "more", ["tape02"], unnamed=True))
    assert "term " in (tmp_path / "more" / "tape02.eaf").read_text("utf-8")
    assert not is_transcript(*export_files(archive, "webvtt", tmp_path, ["tape02"]))


def test_an_elan_file_gets_the_tiers_in_a_copy_that_loses_nothing(archive, tmp_path):
    put(archive, "access.mp3", mp3(speech(2)[5 * RATE :]))  # an excerpt, and linked with an origin
    document = eaf("file:///D:/access.mp3", relpath="../inbox/access.mp3", time_origin=1000)
    aligned(document, "tx", SAID[:2])
    dependent(document, "topics", "tx", MEANT[:2])
    document.add_controlled_vocabulary("moods")
    document.add_property("lastUsedAnnotationId", "90")
    (own := archive.folder.with_name("own")).mkdir()
    text = saved(document, own / "mine.eaf").read_text("utf-8").replace("<TIER ", '<!-- checked --><TIER NEW="1" ', 1)
    (own / "mine.eaf").write_text(text + "<!-- by Ana -->", "utf-8")

    (copy,) = add_to(archive, "elan", tmp_path / "out", own)
    before, after = (ElementTree.parse(path).getroot() for path in (own / "mine.eaf", copy))
    assert (tmp_path / "out" / after.find("HEADER/MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL")).samefile(
        archive.folder / "access.mp3"
    )
    old, new = ({(e.tag, *e.items(), (e.text or "").strip()) for e in root.iter()} for root in (before, after))
    assert {tag for tag, *_ in old - new} == {"MEDIA_DESCRIPTOR", "PROPERTY"}
    assert b"checked" in copy.read_bytes() and b"by Ana" in copy.read_bytes()
    times = [int(slot.get("TIME_VALUE")) for slot in after.find("TIME_ORDER")]
    assert times == sorted(times)
    assert [*dict.fromkeys(each.tag for each in after)] == [*dict.fromkeys(each.tag for each in before)]
    ids = [int(each.get("ANNOTATION_ID")[1:]) for each in after.iterfind("TIER/ANNOTATION/*")]
    assert len(set(ids)) == len(ids) and max(ids) == int(
        after.findtext("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']")
    )
    read = pympi.Eaf(str(copy))
    assert list(read.tiers) == ["tx", "topics", "topics (zrstream)", "terms", "draft"]
    assert read.get_annotation_data_for_tier("draft")[-1][1] / 1000 == pytest.approx(
        archive.sentences("tape02")[-1].end - 5 - 1, abs=0.1
    )
    assert read_transcript(copy).lines == read_transcript(own / "mine.eaf").lines
    with pytest.raises(UsageError, match="never overwrites"):
        add_to(archive, "elan", own, own / "mine.eaf")


@pytest.mark.parametrize(("form", "encoding"), [("long_textgrid", "utf-16-be"), ("short_textgrid", "utf-8")])
def test_a_textgrid_is_kept_letter_for_letter_and_the_tiers_follow(archive, tmp_path, form, encoding):
    own = grid(tmp_path / "mine.TextGrid", {"text": SAID[:2], "bell": [(1.0, "ding")]}, form, encoding, "\r\n", 20)
    with pytest.raises(UsageError, match=r"mine\.TextGrid.*--file"):
        add_to(archive, "textgrid", tmp_path / "out", own)
    (copy,) = add_to(archive, "textgrid", tmp_path / "out", own, names=["tape02"])
    assert sum(a != b for a, b in zip(own.read_bytes(), copy.read_bytes(), strict=False)) == 1  # the count of tiers
    read = textgrid.openTextgrid(str(copy), False, "error")
    assert read.tierNames == ("text", "bell", "topics", "terms", "draft") and read.maxTimestamp == 20
    assert read.getTier("draft").entries[0].label == archive.sentences("tape02")[0].text


def test_no_public_copy_is_made_of_a_transcript_with_a_restricted_part(archive, tmp_path):
    own = [grid(tmp_path / "mine.TextGrid", {"text": SAID[:2]})]
    assert copy_writers(archive, archive.public, "textgrid", tmp_path / "out", own, ["tape02"], False)
    for name in "tape09", "tape20":
        with pytest.raises(UsageError, match="not all of its recording is open"):
            copy_writers(archive, archive.public, "textgrid", tmp_path / "out", own, [name], False)


def test_a_concordance_has_each_place_and_its_sentence_and_nothing_restricted(archive, tmp_path):
    second = sentences_of(9)[1]
    terms = {row[0] for row in rows(archive, "terms") if row[1] == "tape09.opus" and second.start < row[2] < second.end}
    places = min((archive.term(term).clips for term in terms), key=lambda clips: abs(len(clips) - 5))
    with open(write_concordance(archive, places, tmp_path), encoding="utf-8") as file:
        found = list(csv.DictReader(file))
    assert [(row["file"], float(row["start"])) for row in found] == [(clip.file, clip.start) for clip in places]
    assert any(SECRET in row["text"] and row["guessed"] == "no" for row in found)
    for row in found[:3]:
        word, sentence = (decode((tmp_path / row[clip]).read_bytes())[0] for clip in ("clip", "sentence_clip"))
        start = offset_s(sentence, tape := speech(int(row["file"][4:6])))
        assert start == pytest.approx(float(row["sentence_start"]), abs=0.17)
        there = tape[round(max(0, float(row["start"]) - CONTEXT_S) * RATE) :][: len(word)]
        assert np.corrcoef(word, there)[0, 1] > 0.9
    with pytest.raises(UsageError, match="never overwrites"):
        write_concordance(archive, places, tmp_path)
    with zipfile.ZipFile(io.BytesIO(concordance_zip(archive.public, places, ".flac"))) as bundle:
        assert SECRET not in (text := bundle.read("concordance.csv").decode()) and 1 < text.count("\n") <= len(found)


def test_the_command_leaves_restricted_speech_out_of_a_concordance_unless_asked(archive, tmp_path):
    word = next(row for row in rows(archive, "lexicon") if row[6] == "tape20.opus" and 1 < row[4] < 6)
    for name, options in {"public": [], "all": ["--all"]}.items():
        run("concordance", tmp_path / name, "--term", word[0], *options, "--store", archive.path)
        assert any((tmp_path / name).glob("*tape20*")) == bool(options)
