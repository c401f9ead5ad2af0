import io
import os
import struct
import tracemalloc

import numpy as np
import pytest
from making import RATE, decode, example, media, mp3, offset_s, speech, wav

from zrstream.audio.clip import polish, read_spans
from zrstream.audio.decoder import BLOCK_SAMPLES, Decoder
from zrstream.errors import AudioError

KINDS = [
    ("wav", "pcm_s24le", 96_000, "stereo"),
    ("wav", "pcm_mulaw", 8000, "mono"),
    ("wav", "pcm_s16le", 48_000, "7.1"),
    ("flac", "flac", 44_100, "5.1"),
    ("mp3", "libmp3lame", 22_050, "stereo"),
    ("ipod", "aac", 44_100, "stereo"),
    ("opus", "libopus", 48_000, "mono"),
    ("aiff", "pcm_s16be", 11_025, "mono"),
    ("matroska", "libopus", 48_000, "stereo"),
    ("asf", "wmav2", 44_100, "stereo"),
    ("mpegts", "mp2", 48_000, "stereo"),
]


def heard_at(samples, source, seconds):
    return offset_s(source[round(seconds * RATE) : round((seconds + 1) * RATE)], samples)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "-".join(map(str, kind)))
def test_every_format_keeps_its_timeline_when_read_or_sought(kind, tmp_path):
    (path := tmp_path / "a:b").write_bytes(media(source := speech(1)[: 20 * RATE], *kind))
    samples, decoder = decode(path.read_bytes())
    assert decoder.seconds == pytest.approx(20, abs=0.15)
    assert decoder.damage == ""
    assert heard_at(samples, source, 17) == pytest.approx(17, abs=0.05)
    late, early = read_spans(path, [(15, 16), (4, 5)], decoder.seconds)
    assert [offset_s(late, samples), offset_s(early, samples)] == pytest.approx([15, 4], abs=0.03)


def sphere(samples, coding):
    fields = f"sample_count -i {len(samples)}\nsample_rate -i {RATE}\nchannel_count -i 1\nsample_n_bytes -i 2\n"
    header = f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 01\nsample_coding -s{len(coding)} {coding}\nend_head\n"
    return header.encode().ljust(1024) + (samples * 32767).astype("<i2").tobytes()


def test_sphere_is_read_and_shorten_names_its_remedy():
    assert decode(sphere(speech(1), "pcm"))[0] == pytest.approx(speech(1), abs=1e-3)
    with pytest.raises(AudioError, match="sph2pipe"):
        decode(sphere(speech(1), "ulaw,embedded-shorten-v2.00"))


def test_sound_that_starts_after_the_picture_keeps_its_place():
    samples, _ = decode(media(speech(1), "matroska", "flac", video=True, delay_s=2.5))
    assert heard_at(samples, speech(1), 10) == pytest.approx(12.5, abs=0.02)


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (1, 0), (0.6, -1, 0, 0.4), (-1, 1, -1, 1, 0, 0)])
def test_channels_never_cancel(gains):
    samples, _ = decode(wav(speech(1)[:, None] * gains))
    assert abs(np.corrcoef(samples, speech(1))[0, 1]) > 0.99
    assert samples.std() > 0.4 * speech(1).std()


def test_a_speaker_on_each_channel_is_heard():
    left, right = np.pad(speech(1)[: 9 * RATE], (0, 9 * RATE)), np.pad(speech(2)[: 9 * RATE], (9 * RATE, 0))
    samples, _ = decode(wav(np.column_stack([left, right])))
    assert samples == pytest.approx((left + right) / 2, abs=1e-3)


@pytest.mark.parametrize("kind", [("mp3", "libmp3lame"), ("adts", "aac"), ("mpegts", "mp2")])
def test_rate_and_layout_may_change_part_way(kind):
    first, second = speech(1)[: 10 * RATE], speech(2)[: 10 * RATE]
    samples, decoder = decode(media(first, *kind, 44_100, "mono") + media(second, *kind, 32_000, "stereo"))
    assert decoder.seconds == pytest.approx(20, abs=0.3)
    assert heard_at(samples, second, 7) == pytest.approx(17, abs=0.25)


def test_a_sound_mp3_with_a_closing_tag_is_not_called_damaged():
    _, decoder = decode(mp3(speech(1)) + b"TAG" + b"A title".ljust(125, b"\0"))
    assert decoder.damage == ""


def test_decoding_leaves_no_threads_behind():
    data = media(speech(1)[:RATE], "flac", "flac", 44_100)
    before = set(os.listdir("/proc/self/task"))
    decode(data)
    assert set(os.listdir("/proc/self/task")) <= before


def test_chained_ogg_is_read_to_the_end():
    samples, decoder = decode(example(1).read_bytes() + example(2).read_bytes())
    assert decoder.seconds == pytest.approx((len(speech(1)) + len(speech(2))) / RATE, abs=0.1)
    assert heard_at(samples, speech(2), 7) == pytest.approx(len(speech(1)) / RATE + 7, abs=0.1)


@pytest.mark.parametrize("declared", [0, 64_000, 0xFFFFFFFF - 36])
def test_wav_with_a_wrong_length_is_read_to_the_end(declared):
    samples, decoder = decode(wav(speech(1), declared=declared))
    assert (len(samples), decoder.damage) == (len(speech(1)), "")


class Endless(io.RawIOBase):
    """A header, then zeros, without holding them."""

    def __init__(self, header, size):
        self.header, self.size, self.at = header, size, 0

    def seek(self, offset, whence=0):
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def read(self, count):
        count = max(0, min(count, self.size - self.at))
        self.at += count
        return self.header[self.at - count : self.at].ljust(count, b"\0")

    def readable(self):
        return True

    def seekable(self):
        return True


def test_wav_past_4_gib_is_read_to_the_end_in_flat_memory():
    size = (1 << 32) + 12_800_000
    fmt = struct.pack("<4sIHHIIHH", b"fmt ", 16, 3, 4, 192_000, 192_000 * 32, 32, 64)
    header = (
        b"RIFF"
        + struct.pack("<I", size % (1 << 32) + 36)
        + b"WAVE"
        + fmt
        + b"data"
        + struct.pack("<I", size % (1 << 32))
    )
    tracemalloc.start()
    with Decoder(Endless(header, size + 44)) as decoder:
        assert max(len(block) for block in decoder.blocks()) == BLOCK_SAMPLES
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert decoder.seconds == pytest.approx(size / 32 / 192_000, abs=0.1)
    assert peak < 4 * (4 * BLOCK_SAMPLES * 4)  # a few blocks of four channels


@pytest.mark.parametrize(
    "kind",
    [
        ("flac", "flac"),
        ("ipod", "aac"),
        ("opus", "libopus"),
        ("mp3", "libmp3lame"),
        ("matroska", "flac"),
        ("adts", "aac"),
    ],
)
def test_damage_costs_only_itself_and_is_reported(kind):
    data = bytearray(media(speech(1), *kind))
    at = len(data) // 4
    data[at : at + 1500] = np.random.default_rng(0).bytes(1500)
    samples, decoder = decode(bytes(data))
    assert heard_at(samples, speech(1), 25) == pytest.approx(25, abs=0.3 if kind[0] in ("mp3", "adts") else 0.03)
    assert "damaged" in decoder.damage


@pytest.mark.parametrize("make", [wav, mp3, lambda samples: media(samples, "flac", "flac")], ids=["wav", "mp3", "flac"])
def test_a_file_cut_short_says_so(make):
    data = make(speech(1))
    _, decoder = decode(data[: len(data) // 2])
    assert 10 < decoder.seconds < 20
    assert "cut short" in decoder.damage


def test_a_tag_that_is_not_utf8_is_no_obstacle():
    tag = b"LIST" + struct.pack("<I", 20) + b"INFOINAM" + struct.pack("<I", 8) + b"caf\xe9 \xff\xfe\0"
    assert len(decode(wav(speech(1), extra=tag))[0]) == len(speech(1))


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile 'real.wav'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nreal.wav\n#EXT-X-ENDLIST\n",
        "words",
        "",
    ],
)
def test_a_script_named_wav_opens_nothing(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.wav").write_bytes(wav(speech(1)))
    (tmp_path / "fake.wav").write_text(script)
    with open("fake.wav", "rb") as file, pytest.raises(AudioError):
        Decoder(file)


@pytest.mark.parametrize(
    ("shape", "rate", "limit"), [((999, 65), RATE, "channels"), (9999, 500, "rate"), (9999, 800_000, "rate")]
)
def test_input_past_a_limit_is_refused(shape, rate, limit):
    with pytest.raises(AudioError, match=limit):
        decode(wav(np.zeros(shape), rate))


def test_a_file_past_the_length_limit_is_refused_unread():
    size = 200 * 3600 * 2000
    file = Endless(wav(np.zeros(0), 1000, declared=size), size + 44)
    with Decoder(file) as decoder, pytest.raises(AudioError, match="hours"):
        next(decoder.blocks())


def test_clips_get_even_loudness_and_soft_edges():
    quiet, loud = polish(speech(1)[RATE : 2 * RATE] * 0.01), polish(speech(1)[RATE : 2 * RATE])
    assert quiet == pytest.approx(loud, abs=1e-3)
    assert np.abs(loud[[0, 5, -6, -1]]).max() < 1e-3 < loud.std()
