import unicodedata

import pytest
from making import EXAMPLES
from transcribing import MEANT, SAID, aligned, dependent, eaf, grid, saved

from zrstream.errors import UsageError
from zrstream.service.transcripts import is_transcript, read_transcript

TEXTS = [text for *_, text in SAID]
TRANSLATED = [(start, end, text) for (start, end, _), text in zip(SAID, MEANT, strict=True)]
NUMBERED = [(start, end, f"tape01.{n:03}") for n, (start, end, _) in enumerate(SAID)]


def said(path, *tiers):
    return [(line.start, line.end, line.text) for line in read_transcript(path, tiers).lines]


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("kind", ["below", "parts"])
@pytest.mark.parametrize(
    "names",
    [
        ("ref@{}", "tx@{}", "ft@{}", "ge@{}"),
        ("{}_phrase-segnum-en", "{}_phrase-txt-mdw", "{}_phrase-gls-en", "{}_word-txt-mdw"),
        ("{}", "{} Mboshi", "{} Traducción", "{} notes"),
    ],
)
def test_the_text_of_each_speaker_is_found_under_its_references(tmp_path, names, kind):
    document = eaf()
    for speaker, rows in ("Ana", slice(0, 3, 2)), ("Ge", slice(1, 2)):
        reference, text, free, glosses = (name.format(speaker) for name in names)
        aligned(document, reference, NUMBERED[rows], part=speaker)
        dependent(document, text, reference, TEXTS[rows], kind, part=speaker)
        dependent(document, free, reference, MEANT[rows], part=speaker)
        dependent(document, glosses, text, ["x"] * len(document.tiers[text][1]), part=speaker)
    tiers = [names[1].format("Ana"), names[1].format("Ge")]
    if names[0] == "{}":  # a lone reference cannot be told from a sentence
        document.tiers["Ge"][2]["LINGUISTIC_TYPE_REF"] = "ref"
    assert said(path := saved(document, tmp_path / "a.eaf")) == SAID
    assert read_transcript(path).tiers == tiers
    assert said(path, tiers[1].upper()) == SAID[1:2]


def test_unclear_tiers_are_listed_with_a_sample_and_one_can_be_named(tmp_path):
    aligned(document := eaf(), "Mboshi@Ana", SAID)
    dependent(document, "English@Ana", "Mboshi@Ana", MEANT)
    paths = saved(document, tmp_path / "a.eaf"), grid(tmp_path / "a.TextGrid", {"Mboshi": SAID, "English": TRANSLATED})
    for path in paths:
        for asked in [], ["Lingala"]:
            with pytest.raises(UsageError, match=r"--tier NAME:\n  Mboshi.* \(3\): Ngá idi.*\n  English.*: I know"):
                read_transcript(path, asked)
        assert said(path, "mboshi") == said(path, "Lingala", "Mboshi") == SAID


@pytest.mark.parametrize("name", ["Free translation", "Français", "draft", "topics"])
def test_a_lone_translation_or_guess_is_not_taken_unless_asked_for(tmp_path, name):
    with pytest.raises(UsageError, match=name):
        read_transcript(path := grid(tmp_path / "a.TextGrid", {name: TRANSLATED}))
    assert said(path, name) == TRANSLATED


@pytest.mark.parametrize("name", ["English text", "Swahili transcription", "FT"])
def test_a_name_that_may_be_a_translations_never_wins(tmp_path, name):
    with pytest.raises(UsageError, match="not clear"):
        read_transcript(grid(tmp_path / "a.TextGrid", {"Mboshi": SAID, name: TRANSLATED}))
    assert said(grid(tmp_path / "a.TextGrid", {"Transcription": SAID, name: TRANSLATED})) == SAID


@pytest.mark.parametrize("names", [("MB", "JK"), ("PS_transcription", "JK_transcription"), ("Ana text", "Paul")])
def test_no_speaker_is_passed_over_for_the_name_of_a_tier(tmp_path, names):
    tiers = {names[0]: SAID[::2], names[1]: [*SAID[1:2], (5.0, 6.0, "%ignore%")]}
    assert said(grid(tmp_path / "a.TextGrid", tiers)) == SAID


def test_praats_codes_for_letters_matter_only_in_the_tiers_that_are_taken(tmp_path):
    path = grid(tmp_path / "a.TextGrid", {"text": SAID, "phones": [(1.0, 2.0, r"b\ct\'^")]})
    assert said(path) == SAID
    with pytest.raises(UsageError, match="Convert to Unicode"):
        said(path, "phones")


def test_speakers_who_take_turns_or_overlap_are_all_taken(tmp_path):
    assert said(grid(tmp_path / "a.TextGrid", {"Ana": SAID[::2], "Speaker 2": SAID[1:2], "notes": TRANSLATED})) == SAID
    aligned(document := eaf(), "Ana", SAID, part="Ana")
    aligned(document, "Paul", [(1.0, 2.0, "ee wa")], part="Paul")
    assert said(saved(document, tmp_path / "a.eaf")) == sorted([*SAID, (1.0, 2.0, "ee wa")])


def test_words_between_unaligned_slots_share_their_sentence_and_untimed_text_is_counted(tmp_path):
    aligned(document := eaf(), "tx", SAID[:2])
    slots = [document.generate_ts_id(time) for time in (61000, None, None, 63500, None, None)]
    for n, word in reversed([*enumerate(TEXTS[2].split()), (4, "lost")]):
        document.tiers["tx"][0][document.generate_annotation_id()] = (slots[n], slots[n + 1], word, None)
    assert said(path := saved(document, tmp_path / "a.eaf")) == SAID and read_transcript(path).untimed == 1


def test_each_linked_recording_has_its_own_origin_and_likely_names(tmp_path):
    document = eaf("file:///D:/r%C3%A9cit 1.wav", relpath="../audio/récit 1.wav", time_origin=1500)
    document.add_linked_file("file:///D:/camera.mp4", mimetype="video/mp4", time_origin=4000)
    document.media_descriptors.reverse()
    aligned(document, "tx", SAID)
    transcript = read_transcript(saved(document, tmp_path / "x.wav.annotations.eaf"))
    assert transcript.media[0] == str(tmp_path.parent / "audio/récit 1.wav") and transcript.media[-1] == "x"
    starts = [transcript.lines_for(name)[0].start for name in ("récit 1", "camera.mp4", "x.wav")]
    assert starts == [2.0, 4.5, 2.0] and {"récit 1", "camera.mp4", "x.wav"} < set(transcript.media)
    assert read_transcript(grid(tmp_path / "tape.2.TextGrid", {"a": SAID})).media == [f"{tmp_path}/tape.2", "tape.2"]


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-be", "utf-16-le"])
def test_textgrids_as_praat_saves_them(tmp_path, form, encoding):
    apart = [(start, end, unicodedata.normalize("NFD", text).replace(" ", "\n", 1)) for start, end, text in SAID]
    tiers = {"bell": [(1.0, "ding")], "empty": [], "traduction": TRANSLATED, "sentence": apart}
    assert said(grid(tmp_path / "a.TextGrid", tiers, form, encoding, "\r\n")) == SAID


def test_a_textgrid_may_have_any_number_and_any_text(tmp_path):
    lines = [(0.5, 2.0, 'the "next" item [laughs] xmin = 3!'), (2.5, 4.0, "and so on")]
    text = grid(tmp_path / "a.TextGrid", {"text": lines}).read_text("utf-8")
    text = text.replace("xmin = 0 ", "xmin = -1 ").replace("= 0.5 ", "= 5e-01 ")
    assert said(written(tmp_path / "a.TextGrid", text)) == lines


def test_an_aligners_words_are_joined_from_pause_to_pause(tmp_path):
    words = [(0.5, 0.9, "obia"), (0.9, 1.1, "ya"), (1.2, 1.6, "bisi"), (1.6, 2.5, "sil"), (2.5, 3.0, "wa")]
    path = grid(tmp_path / "a.TextGrid", {"Ana - words": words, "Ana - phones": [(0.5, 0.6, "o")]})
    assert said(path) == [(0.5, 1.6, "obia ya bisi"), (2.5, 3.0, "wa")]


SAVED = {
    "marked.srt": "\ufeff1\r\n00:00:00,500 --> 00:00:02,250\r\n{{\\an8}}<i>{}</i>\r\n\r\n\r\n"
    '2\r\n0:00:02.5 --> 0:00:04.0\r\n- ANA: <font size="2">{}</font>\r\n\r\n3\r\n00:01:01,000 --> 00:01:03,500\r\n{}',
    "marked.vtt": "\ufeffWEBVTT Kind: x\r\n\r\nNOTE checked\r\n\r\nSTYLE\r\n::cue {{color: red}}\r\n\r\n"
    "one\r\n00:00.500 --> 00:02.250 align:start\r\n<v Ana>{}</v>\r\n \r\n"
    "00:02.500 --> 00:04.000\r\n<00:02.600><c.red>{}</c>&nbsp;\r\n\r\n"
    "00:01:01.000 --> 00:01:03.500\r\n<ruby>{}<rt>x</rt></ruby>\r\n",
    "zoom.vtt": "WEBVTT\n\n00:00.500 --> 00:02.250\nAna Ito: {}\n\n00:02.500 --> 00:04.000\nAna Ito: {}\n\n"
    "01:01.000 --> 01:03.500\nAna Ito: {}\n",
    "clean.csv": 'file,start,end,text\na,5E-01,2.25,"{}\x00"\na,2.5,4,{}\na,61,63.5,{}\n',
    "excel.csv": "\ufeffTape 1\r\n\r\nWho;Start time;End time;Transcription;English\r\nAna;0,5;2,25;{};I\r\n;;;;\r\n"
    "Ana;00:00:02,500;0:04;{};our\r\nPaul;1:01;1:03.5; {} ;you\r\nAna;70;71;;\r\n",
    "elan.txt": "Begin Time - msec\tEnd Time - msec\tDuration - msec\ttx@A\tft@A\n"
    '500\t2250\t1750\t{}\t"I know\n2500\t4000\t1500\t{}\tour"\n61000\t63500\t2500\t{}\t\n',
    "praat.tsv": "tmin\ttier\ttext\ttmax\n0.5\tortho\t{}\t2.25\n0.5\tge\tx\t2\n2.5\tortho\t{}\t4\n61\tortho\t{}\t63.5",
    "drafts.csv": 'file,start,end,text,guessed\na,0.5,2.25,"{}",no\na,2.5,4,{},\na,5,6,ba,yes\na,61,63.5,{},no\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_subtitles_and_tables_as_people_save_them(tmp_path, name):
    assert said(path := written(tmp_path / name, SAVED[name].format(*TEXTS))) == SAID
    assert is_transcript(path) == (name != "elan.txt")


def test_rolling_captions_give_each_line_once_and_a_real_repeat_twice(tmp_path):
    cues = [
        "00:01.000 --> 00:02.000\n \nobia<00:01.500><c> ya</c>",
        "00:02.000 --> 00:02.010\nobia ya\n ",
        "00:02.010 --> 00:04.000\nobia ya\nla<00:03.000><c> wa</c>",
        "00:04.000 --> 00:05.000\nla wa",
    ]
    path = written(tmp_path / "a.vtt", "\n\n".join(["WEBVTT", *cues]))
    assert said(path) == [(1, 2, "obia ya"), (2.01, 4, "la wa"), (4, 5, "la wa")]


def test_a_length_mark_is_no_speakers_name_and_an_arrow_no_time(tmp_path):
    texts = ["Ta: ba", "Ko: la", "na wa: bi", "A: mi 1 -> 2"]
    cues = "".join(f"{n}\n00:00:0{2 * n},000 --> 00:00:0{2 * n + 1},500\n{text}\n\n" for n, text in enumerate(texts))
    assert [text for *_, text in said(written(tmp_path / "a.srt", cues))] == texts


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.eaf", "<ANNOTATION_DOCUMENT", "damaged"),
        ("a.eaf", "<html/>", "not an ELAN file"),
        ("a.TextGrid", "", "damaged"),
        ("a.TextGrid", "é", "Praat"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\né", "UTF-8"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\na\n\n2\n00:00:03 --> soon\nb", "soon"),
        ("a.srt", "some prose", "no text"),
        ("a.vtt", "00:01.000 --> 00:02.000\na", "first line"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\na\n\n00:03 --> 00:04\nb", "00:03 --> 00:04"),
        ("a.vtt", "WEBVTT - topics found by zrstream\n\n00:01.000 --> 00:02.000\nbees", "no transcript"),
        ("a.csv", "file,label\na,b", "no header"),
        ("a.csv", "start,end,text\n1,2,a\n3,soon,b", "line 3: 'soon'"),
        ("a.csv", "start,end,text\n1,2,#NAME?", "line 2: #NAME. is what the spreadsheet made"),
        ("a.csv", "start,end,text\nnan,2,a", "'nan'"),
        ("a.csv", "start,end,text\n3,2,a", "before it starts"),
        ("a.csv", "start,end,text\n1,2,a, b", "quotes"),
        ("a.csv", "start,end,text\n500,2250,a", "start_ms"),
        ("a.csv", "start,end,text\n,,a", "no times"),
        ("a.csv", "file,start,end,text\n,1,2,a", "no file"),
        ("a.csv", "start,end,text,guessed\n1,2,a,yes", "guesses"),
        ("a.wav", "RIFFé", "not a transcript"),
        ("a.xlsx", "PK", "CSV UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        read_transcript(written(tmp_path / name, text, "latin-1"))


def test_a_textgrid_that_is_cut_short_is_refused(tmp_path):
    text = grid(tmp_path / "a.TextGrid", {"text": SAID, "notes": TRANSLATED}).read_text("utf-8")
    for end in text.index("item [2]"), text.rindex("intervals [4]"), text.rindex("and him"):
        with pytest.raises(UsageError, match="damaged"):
            read_transcript(written(tmp_path / "a.TextGrid", text[:end]))


def test_a_catalogue_or_a_list_of_places_is_not_a_transcript(tmp_path):
    assert not is_transcript(EXAMPLES / "labels.csv")
    assert not is_transcript(written(tmp_path / "terms.csv", "term,file,start,end,label\n1,a,1,2,b"))
    assert not is_transcript(written(tmp_path / "._a.eaf", ""))
