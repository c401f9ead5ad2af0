"""Lengths that a header gets wrong, and what may follow the audio."""

import struct

import numpy as np
import pytest
from broadcasting import Track, said, tracks
from making import RATE, decode

from zrstream.errors import AudioError

SOUND = said(1, 6)
# The format, its codec and options; the bytes before the audio's length, how far after them it is, and its layout.
FAMILY = {
    "wav": ("wav", "pcm_s16le", {}, b"data", 4, "<I"),
    "wav 8-bit": ("wav", "pcm_u8", {}, b"data", 4, "<I"),
    "rf64": ("wav", "pcm_s24le", {"rf64": "always", "write_bext": "1"}, b"ds64", 16, "<Q"),
    "w64": ("w64", "pcm_s16le", {}, b"data", 16, "<Q"),
    "caf": ("caf", "pcm_s16be", {}, b"data", 4, ">Q"),
    "aiff": ("aiff", "pcm_s16be", {}, b"SSND", 4, ">I"),
    "au": ("au", "pcm_s16be", {}, b".snd", 8, ">I"),
}
PICTURE = np.random.default_rng(0).bytes(40_000)
ID3V2 = b"ID3\3\0\0" + bytes(len(PICTURE) >> shift & 127 for shift in (21, 14, 7, 0)) + PICTURE
ID3V1 = b"TAG" + b"A title".ljust(125, b"x")
TAGS = {"id3v2": ID3V2, "id3v1": ID3V1, "both": ID3V2 + ID3V1, "ape": b"APETAGEX" + PICTURE}


def made(name, share=1.0, whole_too=False):
    """With a header that declares this share of the audio."""
    kind, codec, options, mark, distance, layout = FAMILY[name]
    data = bytearray(tracks(kind, Track(SOUND, codec, rate=RATE), **options))
    at = data.index(mark) + distance
    struct.pack_into(layout, data, at, int(struct.unpack_from(layout, data, at)[0] * share))
    if whole_too and (field := {"wav": (4, 8), "aiff": (4, 8), "w64": (16, 24)}.get(kind)):
        start, end = (20, 44) if name == "rf64" else field
        data[start:end] = bytes(end - start)
    return bytes(data)


def assert_whole(data):
    samples, decoder = decode(data)
    assert decoder.damage == ""
    assert len(samples) == len(SOUND)
    assert np.abs(samples - SOUND).max() < 0.01


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize(("share", "whole_too"), [(1, False), (0, True), (0, False), (0.3, False), (0.3, True)])
def test_an_unfinished_header_is_read_to_the_end(name, share, whole_too):
    assert_whole(made(name, share, whole_too))


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize("tag", TAGS)
@pytest.mark.parametrize("share", [1, 0])
def test_a_tag_after_the_audio_is_not_heard(name, tag, share):
    assert_whole(made(name, share) + TAGS[tag])


@pytest.mark.parametrize("share", [1, 0.5])
def test_chunks_after_the_audio_are_not_heard(share):
    assert_whole(made("wav", share) + b"LIST\5\0\0\0INFOx\0" + b"odd!" + struct.pack("<I", len(PICTURE)) + PICTURE)


@pytest.mark.parametrize("name", FAMILY)
def test_half_a_file_is_cut_short(name):
    _, decoder = decode((data := made(name))[: len(data) // 2])
    assert decoder.seconds == pytest.approx(3, abs=0.1)
    assert decoder.damage == "cut short: the audio ends at 3.0 s, before its header says"


@pytest.mark.parametrize(
    ("kind", "codec", "options"),
    [
        ("matroska", "flac", {}),
        ("webm", "libopus", {}),
        ("ogg", "libopus", {}),
        ("wv", "wavpack", {}),
        ("tta", "tta", {}),
        ("mxf", "pcm_s16le", {"picture_s": 12}),
        ("avi", "mp2", {"picture_s": 12}),
        ("flv", "aac", {"picture_s": 12}),
        ("asf", "wmav2", {}),
    ],
)
def test_other_formats_say_so_only_when_they_are_cut(kind, codec, options):
    data = tracks(kind, Track(said(1), codec, options={"b": "64000"}), **options)
    assert decode(data)[1].damage == ""
    _, decoder = decode(data[: len(data) // 2])
    assert 4 < decoder.seconds < 8
    assert "cut short" in decoder.damage


@pytest.mark.parametrize("kind", ["matroska", "mp4", "mpegts", "flv", "avi", "asf"])
def test_a_picture_that_outlasts_the_sound_is_no_loss(kind):
    assert decode(tracks(kind, Track(SOUND, "libmp3lame", rate=44_100), picture_s=20))[1].damage == ""


@pytest.mark.parametrize(("magic", "rate", "speech_frame"), [(b"#!AMR\n", 8000, 13), (b"#!AMR-WB\n", 16_000, 18)])
def test_pauses_in_amr_keep_their_time_and_are_no_damage(magic, rate, speech_frame):
    comfort_noise = (b"\x44" if rate == 8000 else b"\x4c") + bytes(5)
    second = (b"\x04" + bytes(speech_frame - 1)) * 40 + comfort_noise + b"\x7c" * 9
    _, decoder = decode(magic + second * 5)
    assert (decoder.seconds, decoder.damage) == (pytest.approx(5, abs=0.01), "")


def test_a_codec_that_ffmpeg_lacks_gets_advice():
    unknown = bytearray(made("wav"))
    unknown[20:22] = b"\x77\x77"
    dss = bytearray(b"\2dss".ljust(4096, b"\0"))
    dss[0x26:0x3E], dss[0x2A4] = b"200101120000" * 2, 7
    for data in (unknown, dss, b"\3ds2".ljust(4096, b"\0"), b"MS_VOICE".ljust(4096, b"\0")):
        with pytest.raises(AudioError, match="convert it to WAV"):
            decode(bytes(data))


def test_a_track_that_ffmpeg_cannot_decode_is_named():
    data = tracks("matroska", Track(SOUND, "ac3"), Track(SOUND, "flac")).replace(b"A_AC3", b"A_XYZ")
    _, decoder = decode(data)
    assert decoder.seconds == pytest.approx(6, abs=0.1)
    assert decoder.damage.startswith("track 1: not read") and "convert it" in decoder.damage


def test_wav_files_that_were_joined_are_both_read():
    assert decode(made("wav") * 2)[1].seconds == pytest.approx(12, abs=0.01)


def test_big_endian_wav_is_not_noise():
    data = np.rint(SOUND * 32767).astype(">i2").tobytes()
    fields = (b"RIFX", len(data) + 36, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", len(data))
    assert_whole(struct.pack(">4sI8sIHHIIHH4sI", *fields) + data)


def test_the_limit_on_channels_is_for_all_tracks_together():
    with pytest.raises(AudioError, match="66 channels"):
        decode(tracks("matroska", *[Track(np.zeros((RATE // 5, 6)), "flac")] * 11))
