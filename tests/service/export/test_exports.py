import csv
from itertools import pairwise

import networkx
import pympi
import pytest
import webvtt
from making import RATE, decode, media, offset_s, speech
from praatio import textgrid
from running import ask, run, table
from using import put, rows

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.service.commands.label_import import import_labels

LABEL = '=1+1 "蜂" <b>&amp; --> نحل'


@pytest.fixture
def labelled(store):
    with Archive(store) as archive:
        archive.label("topic", archive.file("tape01.opus")["topics"][0]["id"], LABEL)
    return store


def test_annotations_are_read_back_by_other_parsers(labelled, inbox, tmp_path):
    for kind in "elan", "textgrid", "audacity", "webvtt":
        run("export", kind, out := tmp_path / "out", *["--unnamed"] * (kind != "webvtt"), "--store", labelled)
    (passage,) = ask("query", labelled, "--file", "tape01.opus")["timeline"]
    start, end = passage["start"], passage["end"]

    eaf = pympi.Elan.Eaf(str(out / "tape01.eaf"))
    assert eaf.get_annotation_data_for_tier("topics") == [(round(start * 1000), round(end * 1000), LABEL)]
    assert (out / eaf.get_linked_files()[0]["RELATIVE_MEDIA_URL"]).samefile(inbox / "tape01.opus")
    terms = [(a / 1000, b / 1000, text) for a, b, text in eaf.get_annotation_data_for_tier("terms")]
    assert len(terms) > 5 and all(a[1] <= b[0] for a, b in pairwise(terms))

    grid = textgrid.openTextgrid(str(out / "tape01.TextGrid"), includeEmptyIntervals=False)
    assert [tuple(entry) for entry in grid.getTier("topics").entries] == [(start, end, LABEL)]
    assert [tuple(entry) for entry in grid.getTier("terms").entries] == terms

    lines = [line.split("\t") for line in (out / "tape01.txt").read_text("utf-8").splitlines()]
    assert [(float(a), float(b), text) for a, b, text in lines] == sorted([(start, end, LABEL), *terms])

    (cue,) = webvtt.read(str(out / "tape01.vtt"))
    assert (cue.end, cue.raw_text) == (f"00:00:{end:06.3f}", '=1+1 "蜂" &lt;b&gt;&amp;amp; --&gt; نحل')


def test_the_graph_and_the_classes_hold_the_links_and_the_terms(indexed, tmp_path):
    for kind in "graphml", "class":
        run("export", kind, tmp_path, "--store", indexed)
    graph, terms = networkx.read_graphml(tmp_path / "links.graphml"), table("terms", indexed)
    assert graph.number_of_edges() == len(table("links", indexed))
    assert len({node["file"] for node in graph.nodes.values()}) == 24
    classes = [block.splitlines() for block in (tmp_path / "terms.class").read_text().split("\n\n")[:-1]]
    found = [(block[0], *line.split()) for block in classes for line in block[1:]]
    assert found == [
        (f"Class {r['term']}", r["file"][:6], f"{float(r['start']):.2f}", f"{float(r['end']):.2f}") for r in terms
    ]


def test_nothing_is_overwritten_or_written_among_the_recordings(store, inbox, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "tape20.eaf").write_text("a transcript")
    assert "tape20.eaf" in run("export", "elan", tmp_path / "out", "--store", store, code=2).stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["a transcript"]
    (tmp_path / "alias").symlink_to(inbox)
    for command in ("export", "elan"), ("report",), ("backup",), ("audio", "--topic", 1):
        assert "watched folder" in run(*command, tmp_path / "alias" / "x.wav", "--store", store, code=2).stderr


def test_a_summary_is_one_audio_file_whose_cues_point_at_its_clips(indexed, tmp_path):
    run("audio", tmp_path / "one.flac", "--topic", 1, "--store", indexed)
    medley = decode((tmp_path / "one.flac").read_bytes())[0]
    with open(tmp_path / "one.flac.csv", encoding="utf-8") as file:
        cues = list(csv.DictReader(file))
    assert len(cues) == 10
    for cue in cues:
        heard = medley[round(float(cue["cue_start"]) * RATE) : round(float(cue["cue_end"]) * RATE)]
        assert offset_s(heard, speech(int(cue["file"][4:6]))) == pytest.approx(float(cue["start"]), abs=0.02)
    run("audio", tmp_path / "one.flac", "--topic", 1, "--store", indexed, code=2)
    run("audio", tmp_path / "term.mp3", "--term", cues[0]["term"], "--store", indexed)
    assert decode((tmp_path / "term.mp3").read_bytes())[1].seconds > 3


def test_labels_stay_text_in_csv_and_come_back_the_same(labelled, tmp_path):
    assert f"'{LABEL}" in [row["label"] for row in table("documents", labelled)]
    (tmp_path / "labels.csv").write_text(run("export", "labels", "--store", labelled).stdout, "utf-8")
    before = ask("query", labelled)
    for topic in before["topics"]:
        run("label", "--topic", topic["id"], "", "--store", labelled)
    run("label", "--import", tmp_path / "labels.csv", "--store", labelled)
    assert ask("query", labelled) == before


SAVED = {
    "clean": 'kind,id,label,hidden\ntopic,1,"a, b",\nterm,2,é,yes\n',
    "excel": "\ufeffKind;ID;Label;Hidden\r\n;;;\r\nTopic;1;a, b;\r\nterm;2.0; é ;TRUE\r\n\r\n",
    "titled": "My labels\n\nlabel\tid\tkind\thidden\tnote\na, b\t1\ttopic\né\t2\ttErm\tx\tcheck",
}


@pytest.mark.parametrize("form", SAVED)
def test_label_files_as_people_save_them(archive, tmp_path, form):
    (tmp_path / "labels.csv").write_bytes(SAVED[form].encode())
    assert import_labels(archive, tmp_path / "labels.csv") == 2
    assert sorted(row for row in rows(archive, "labels") if row[2]) == [
        ("term", 2, "é", "yes"),
        ("topic", 1, "a, b", ""),
    ]


def test_a_bad_label_file_names_its_fault_and_changes_nothing(archive, tmp_path):
    for rest, message in [
        (b"topic,99,x", "line 3: there is no topic 99"),
        (b"topic,1,b", "line 2"),
        (b"topic,2,a,b", "quotes"),
        (b"topic,2,\xe9", "UTF-8"),
        (b"thing,1,x", "kind"),
        (b'topic,2,"open\ntopic,3,x', "line"),
    ]:
        (tmp_path / "labels.csv").write_bytes(b"kind,id,label\ntopic,1,a\n" + rest)
        with pytest.raises(UsageError, match=message):
            import_labels(archive, tmp_path / "labels.csv")
    assert not any(topic.label for topic in archive.topics())


def test_elan_gets_a_link_that_it_can_follow_and_knows_video_from_audio(empty, inbox, tmp_path):
    (inbox / "Field trip").mkdir()
    put(empty, "Field trip/récit 1.mov", media(speech(1), "mov", "aac", video=True))
    run("export", "elan", tmp_path / "out", "--store", empty.path)
    (link,) = pympi.Elan.Eaf(str(tmp_path / "out/Field trip/récit 1.eaf")).get_linked_files()
    assert (tmp_path / "out/Field trip" / link["RELATIVE_MEDIA_URL"]).samefile(
        link["MEDIA_URL"].removeprefix("file://")
    )
    assert link["MIME_TYPE"] == "video/quicktime"


def test_a_term_has_the_same_places_in_every_output_and_doubtful_ones_on_request(indexed):
    with Archive(indexed) as archive:
        listed = {row[:4] for row in rows(archive, "terms")}
        asked = [archive.terms(list(range(1, 999)), doubtful).values() for doubtful in (False, True)]
        sure, every = ({(c.term, c.file, c.start, c.end) for term in terms for c in term.clips} for terms in asked)
        tiers = {
            (int(text[5:]), name, a, b)
            for (name, _), make in archive.annotations().items()
            for a, b, text in make().terms
        }
    assert tiers <= listed == sure < every
    overlapped = [
        row for row in listed - tiers if any(t[1] == row[1] and t[2] < row[3] and row[2] < t[3] for t in tiers)
    ]
    assert len(tiers) + len(overlapped) == len(listed)
