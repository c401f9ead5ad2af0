import numpy as np
import pytest
from making import EXAMPLES, RATE, mp3, speech, wav
from running import ask

from zrstream.errors import AudioError, UsageError
from zrstream.index import Archive


@pytest.fixture
def archive(indexed):
    with Archive(indexed) as opened:
        yield opened


def overlaps(hit, clip):
    return hit.file == clip.file and hit.start < clip.end and clip.start < hit.end


def test_a_span_finds_its_word_in_other_voices_but_not_itself(archive, subjects):
    for clip in (topic.clips[0] for topic in archive.topics()):
        hits = archive.search(clip.file, clip.start, clip.end)
        assert (
            hits
            == archive.search(EXAMPLES / clip.file, clip.start, clip.end)
            == sorted(hits, key=lambda hit: -hit.score)
        )
        assert {subjects[hit.file] for hit in hits[:5]} == {subjects[clip.file]}
        assert len({hit.file for hit in hits[:5]}) >= 3
        assert not any(overlaps(hit, clip) for hit in hits)


def test_a_clip_finds_the_place_it_was_cut_from(archive, indexed, tmp_path):
    clip = archive.topics()[0].clips[0]
    samples = speech(int(clip.file[4:6]))[round(clip.start * RATE) : round(clip.end * RATE)]
    (tmp_path / "word.mp3").write_bytes(mp3(samples))
    assert any(overlaps(hit, clip) for hit in archive.search(tmp_path / "word.mp3", limit=3))
    (tmp_path / "long.wav").write_bytes(wav(np.pad(samples, 65 * RATE)))
    hits = ask("search", indexed, tmp_path / "long.wav", "--start", "1:05", "--end", 66)["hits"]
    assert set(hits[0]) == {"file", "start", "end", "score"}
    assert clip.file in [hit["file"] for hit in hits[:3]]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (("nothing.wav",), "no file named"),
        (("tape01.opus", 5, 4), "before the end"),
        (("tape01.opus", 500), "after the end"),
        (("tape02.opus",), "at most 30 s"),
        (("tape01.opus", 0, 0.1), "no speech"),
    ],
)
def test_a_bad_query_names_its_cause(archive, query, message):
    with pytest.raises(UsageError, match=message):
        archive.search(*query)


def test_a_query_that_is_not_audio_is_named(archive):
    with pytest.raises(AudioError, match=r"labels\.csv"):
        archive.search(EXAMPLES / "labels.csv")
