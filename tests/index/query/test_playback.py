import numpy as np
import pytest
from making import decode, media, mp3, speech, wav
from using import put

from zrstream.audio import clip
from zrstream.errors import AudioError
from zrstream.index import Clip, Deck
from zrstream.index.query import playback

FORMS = {
    "wav": wav,
    "mp3": mp3,
    "video": lambda samples: media(samples, "matroska", "aac", video=True),
    "no index": lambda samples: media(samples, "adts", "aac"),
    "chained": lambda samples: b"".join(media(half, "ogg", "libopus") for half in np.array_split(samples, 2)),
}


@pytest.mark.parametrize("form", FORMS)
def test_playing_from_any_point_gives_what_reading_through_does(form, tmp_path):
    (path := tmp_path / "file").write_bytes(FORMS[form](speech(1)))
    whole, decoder = decode(path.read_bytes())
    for start in 0, 123_457:
        played = np.concatenate(list(clip.play(path, range(start, start + 64_000), decoder.seconds, "")))
        assert abs(len(played) - len(whole[start:])) < 400
        for second in range(0, len(played) - 32_000, 32_000):  # timestamps may be rounded to a millisecond
            part, true = played[second + 16 :][:31_968], whole[start + second :][:32_000]
            assert np.correlate(true, part).max() > 0.95 * np.linalg.norm(true) * np.linalg.norm(part)


def test_spans_that_follow_each_other_open_the_file_once_and_few_stay_open(archive, monkeypatch):
    opened, deck, real = [], Deck(), clip.play
    monkeypatch.setattr(clip, "play", lambda *arguments: opened.append(real(*arguments)) or opened[-1])
    monkeypatch.setattr(playback, "MAX_TAPES", 2)
    for start in 0, 1000, 2000, 9000, 20_000, 40_000:
        archive.browser.samples(deck, "tape01.opus", "", range(start, start + 1000))
    assert [each.gi_frame is not None for each in opened] == [False, False, True, True]
    deck.close_idle(0)
    assert not any(each.gi_frame for each in opened)


def test_only_linked_places_have_a_dotplot(archive):
    for row in list(archive.table("links")[1])[::200]:
        pair = Clip(*row[:3], 0), Clip(*row[3:6], 0)
        assert archive.compare(*pair) or archive.compare(*pair[::-1])
    one, other = (topic.clips[0] for topic in archive.topics()[:2])
    assert archive.compare(one, other) is None


def test_a_channel_that_is_heard_alone_plays_alone(empty):
    left, right = speech(1)[:320_000], speech(2)[:320_000]
    put(empty, "call.wav", wav(np.stack([left, right], axis=1)))
    entries = empty.browser.entries("call.wav")
    for entry, true in zip(entries, (left, right), strict=True):
        assert np.allclose(
            empty.browser.samples(Deck(), entry.file, entry.channel, range(80_000, 96_000)),
            true[80_000:96_000],
            atol=1e-3,
        )


def test_a_restricted_master_never_stands_in_for_its_edited_copy(empty, inbox):
    edited, cut = speech(7).copy(), range(160_000, 176_000)
    edited[cut] = 0
    put(empty, "edited.wav", wav(edited))
    put(empty, "master.wav", wav(speech(7)))
    empty.restrict("master.wav")
    empty.unrestrict("edited.wav", alone=True)
    (inbox / "edited.wav").unlink()
    assert empty.browser.samples(Deck(), "edited.wav", "", cut).any()
    with pytest.raises(AudioError):
        empty.public.browser.samples(Deck(), "edited.wav", "", cut)
    assert [each.samples for each in empty.public.listen([Clip("edited.wav", 10, 11, 0)]).values()] == [None]
