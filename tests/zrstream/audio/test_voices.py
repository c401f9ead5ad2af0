"""Every voice in a file, from the analysis with the real model to the clip that plays it."""

import io
import tracemalloc
from functools import cache

import numpy as np
import pytest
from broadcasting import Track, hiss, hum, in_room, melody, said, timecode, tracks
from making import RATE, speech, wav

from zrstream.audio.clip import read_spans
from zrstream.encoder.analysis import fingerprints
from zrstream.errors import UsageError
from zrstream.frames import as_floats
from zrstream.index.ingest.model import ModelSource
from zrstream.index.ingest.reading import loaded

A, B, SILENT = said(2), said(4), np.zeros(12 * RATE)
FIRST_HALF = np.arange(12 * RATE) < 6 * RATE
TURNS = np.where(FIRST_HALF, A, B)
VOICES = {"A": A, "B": B, "turns": TURNS, "A, then none": A * FIRST_HALF, "none, then B": B * ~FIRST_HALF}


def analyse(data):
    return loaded(ModelSource())(io.BytesIO(data))


def channels(*each):
    return wav(np.column_stack(each))


def frames_by_time(sound):
    return {t: f for p in sound.passages for t, f in zip(p.times.tolist(), as_floats(p.frames), strict=True)}


@cache
def alone(voice):
    return frames_by_time(analyse(wav(VOICES[voice])).sounds[0])


def assert_same_speech(heard, expected, likeness):
    common = heard.keys() & expected.keys()
    assert len(common) > 0.9 * len(expected) and len(heard) < 1.2 * len(expected)
    assert np.mean([heard[time] @ expected[time] for time in common]) > likeness


def lapels():
    first, second = A * FIRST_HALF, B * ~FIRST_HALF
    return first + in_room(second, 1) / 10 + hiss(-70), second + in_room(first, 2) / 10 + hiss(-70, seed=1)


def camera(*each):
    return tracks("mxf", *(Track(samples, "pcm_s24le") for samples in each), picture_s=12)


FILES = {
    "a dead first track": (lambda: camera(SILENT, A), {"": "A"}),
    "one microphone on two tracks": (lambda: camera(A, A / 2, SILENT, SILENT), {"": "A"}),
    "a microphone for each speaker": (lambda: camera(*lapels()), {"": "turns"}),
    "a timecode track": (lambda: camera(timecode(), A), {"track 2": "A"}),
    "a speaker on each track": (
        lambda: tracks("mp4", Track(A * FIRST_HALF, "aac"), Track(B * ~FIRST_HALF, "aac")),
        {"track 1": "A, then none", "track 2": "none, then B"},
    ),
    "two languages": (
        lambda: tracks("matroska", Track(np.column_stack([A, A]), "flac"), Track(B, "libopus")),
        {"track 1": "A", "track 2": "B"},
    ),
    "one language twice, once late": (
        lambda: tracks("matroska", Track(A, "flac"), Track(A, "libopus", start_s=0.2)),
        {"track 1": "A"},
    ),
    "two programmes in a second track": (
        lambda: tracks("mov", Track(SILENT, "alac"), Track(np.column_stack([A, B]), "alac")),
        {"track 2 channel 1": "A", "track 2 channel 2": "B"},
    ),
    "sound that moves to another PID": (
        lambda: (
            tracks("mpegts", Track(A[FIRST_HALF], "mp2"))
            + tracks("mpegts", Track(B[~FIRST_HALF], "mp2"), mpegts_start_pid="300", output_ts_offset="6")
        ),
        {"": "turns"},
    ),
    "loud timecode": (lambda: channels(A / 4, timecode()), {"channel 1": "A"}),
    "loud hiss": (lambda: channels(hiss(-15), A), {"channel 2": "A"}),
    "faint hiss": (lambda: channels(hiss(-80), A), {"": "A"}),
    "a noisy copy": (lambda: channels(A + hiss(-25), A), {"channel 2": "A"}),
    "music around the dialogue": (lambda: channels(melody(12), melody(12), A, SILENT), {"channel 3": "A"}),
    "two programmes": (lambda: channels(A, B), {"channel 1": "A", "channel 2": "B"}),
    "one of them 30 dB down": (lambda: channels(A / 32, B), {"channel 1": "A", "channel 2": "B"}),
    "one ends, and crosstalk stays": (
        lambda: channels(A * FIRST_HALF + B / 50, B + A * FIRST_HALF / 50),
        {"channel 1": "A, then none", "channel 2": "B"},
    ),
    "two stereo programmes": (lambda: channels(A, A / 2, B, -B), {"channels 1+2": "A", "channels 3+4": "B"}),
    "inverted, with an offset": (lambda: channels(0.02 + A / 10 + hiss(-80), 0.02 - A / 10), {"": "A"}),
    "inverted, with hum": (lambda: channels(hum() / 5 + A / 10, hum() / 5 - A / 10), {"": "A"}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_distinct_speech_is_heard_once_and_played_by_its_name(name, tmp_path):
    make, expected = FILES[name]
    (path := tmp_path / "file").write_bytes(data := make())
    analysis = analyse(data)
    assert ([sound.channel for sound in analysis.sounds], analysis.note) == (list(expected), "")
    for sound in analysis.sounds:
        voice = expected[sound.channel]
        assert_same_speech(frames_by_time(sound), alone(voice), 0.7)
        start = 4 if voice == "A, then none" else 8
        for length_s in (analysis.seconds, None):  # by seeking, and by reading through
            (clip,) = read_spans(path, [(start, start + 1)], length_s, sound.channel)
            assert_plays(clip, VOICES[voice], start)


def assert_plays(clip, voice, start):
    around = voice[start * RATE - 1000 : (start + 1) * RATE + 1000]
    assert np.abs(np.correlate(around, clip - clip.mean())).max() > 0.9 * len(clip) * clip.std() * around.std()


def test_fingerprints_need_no_encoder():
    data = channels(A, B)
    expected = {sound.channel: sound.fingerprint.tolist() for sound in analyse(data).sounds}
    assert {channel: prints.tolist() for channel, prints in fingerprints(io.BytesIO(data)).items()} == expected


def test_two_microphones_in_one_room_are_mixed():
    assert list(fingerprints(io.BytesIO(channels(in_room(A, 1) + hiss(-55), in_room(A, 2) + hiss(-55, seed=1))))) == [
        ""
    ]


def test_a_second_programme_that_begins_late_in_a_long_tape_is_heard_alone():
    first = np.concatenate([speech(n) for n in (1, 2, 3, 5)])[: 130 * RATE]
    second = np.concatenate([first[: 100 * RATE], said(4, 30)])
    found = fingerprints(io.BytesIO(channels(first, second)))
    assert list(found) == ["channel 1", "channel 2"]
    assert np.flatnonzero(found["channel 2"])[0] / 50 == pytest.approx(100.5, abs=1)
    assert np.count_nonzero(found["channel 1"]) > 95 * 50


def test_memory_does_not_grow_with_the_length_of_two_programmes():
    def peak(minutes):
        file = io.BytesIO(wav(np.tile(np.column_stack([A, B])[::4], (5 * minutes, 1)), RATE // 4))
        tracemalloc.start()
        assert len(fingerprints(file)) == 2
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(8) < 1.1 * peak(4)


@pytest.mark.parametrize("others", [timecode(), SILENT, B * FIRST_HALF], ids=["timecode", "silence", "a programme"])
def test_a_file_to_search_with_gives_the_speech_in_the_span(others, tmp_path):
    (path := tmp_path / "query.wav").write_bytes(channels(others, A / 4))
    assert_plays(read_spans(path, [(8, 9)])[0], A, 8)


def test_a_channel_that_is_no_name_is_refused(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(channels(A, B))
    with pytest.raises(UsageError, match="not the name of a channel"):
        read_spans(path, [(1, 2)], 12, "left")


@pytest.mark.parametrize(("under_db", "turn_s"), [(25, 2), (15, 2), (32, 2), (25, 9)])
def test_a_quiet_speaker_is_heard_as_at_equal_levels(under_db, turn_s):
    def quiet_turns(gain):
        turns = np.stack([said(2, 18).reshape(-1, turn_s * RATE) * gain, said(4, 18).reshape(-1, turn_s * RATE)], 1)
        (sound,) = analyse(wav(turns.ravel() + hiss(-85, 36))).sounds
        return {time: frame for time, frame in frames_by_time(sound).items() if time // (50 * turn_s) % 2 == 0}

    assert_same_speech(quiet_turns(10 ** (-under_db / 20)), quiet_turns(1), 0.85)


def test_speech_over_music_is_found():
    (sound,) = analyse(wav(A + melody(12) * A.std() / melody(12).std() / 3)).sounds
    assert_same_speech(frames_by_time(sound), alone("A"), 0.6)


@pytest.mark.parametrize("first_has_more", [False, True])
def test_a_late_copy_with_a_little_speech_of_its_own_is_heard_or_named(first_has_more):
    shared, extra, pause = np.concatenate([speech(1), speech(2)]), speech(3)[: 10 * RATE], np.zeros(10 * RATE)
    first = np.concatenate([shared, speech(4)[: 10 * RATE] if first_has_more else pause, pause, np.zeros(3200)])
    second = np.concatenate([np.zeros(3200), shared, pause, extra])
    analysis = analyse(channels(first, second))
    (sound,) = analysis.sounds
    if first_has_more:
        assert "is left out as a copy" in analysis.note and sound.channel not in analysis.note
    else:
        assert (sound.channel, analysis.note) == ("channel 2", "")
