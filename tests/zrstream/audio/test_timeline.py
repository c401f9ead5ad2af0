"""Chains, gaps, tracks that come and go, and failures that last."""

import errno
import io

import numpy as np
import pytest
from broadcasting import Track, said, tracks
from making import RATE, decode, offset_s

from zrstream.audio.clip import read_spans
from zrstream.audio.decoder import Decoder

A, B = said(2), said(4)


def place(sound, second, samples):
    return offset_s(sound[second * RATE : (second + 1) * RATE], samples)


def vorbis(samples, rate, quality):
    options = {"strict": "experimental", "global_quality": str(quality), "flags": "qscale"}
    return tracks("ogg", Track(np.column_stack([samples] * 2), "vorbis", rate=rate, options=options))


LINKS = {
    "quality": lambda: vorbis(B, 44_100, 100) + vorbis(A, 44_100, 700),
    "rate": lambda: vorbis(B, 44_100, 300) + vorbis(A, 22_050, 300),
    "codec": lambda: tracks("ogg", Track(B, "libopus")) + tracks("ogg", Track(A, "flac", rate=22_050)),
    "channels": lambda: tracks("ogg", Track(B, "libopus")) + tracks("ogg", Track(np.column_stack([A, A]), "libopus")),
}


@pytest.mark.parametrize("change", LINKS)
def test_chained_ogg_is_one_timeline(change, tmp_path):
    (path := tmp_path / "radio.ogg").write_bytes(LINKS[change]())
    samples, decoder = decode(path.read_bytes())
    assert (decoder.seconds, decoder.damage) == (pytest.approx(24, abs=0.1), "")
    assert [place(B, 7, samples), place(A, 7, samples)] == pytest.approx([7, 19], abs=0.1)
    assert offset_s(read_spans(path, [(19, 20)], decoder.seconds)[0], A) == pytest.approx(7, abs=0.1)


def test_a_link_that_cannot_be_opened_costs_only_itself():
    first, last = (tracks("ogg", Track(sound, "libopus")) for sound in (B, A))
    samples, decoder = decode(first + first[:60] + bytes(500) + last)
    assert place(A, 7, samples) == pytest.approx(19, abs=0.05)
    assert "the first at 12.0 s" in decoder.damage


@pytest.mark.parametrize(("kind", "codec"), [("mpegts", "aac"), ("vob", "mp2"), ("matroska", "flac"), ("flv", "aac")])
@pytest.mark.parametrize("gap_s", [3, 15])
def test_sound_that_drops_out_under_the_picture_keeps_its_times(kind, codec, gap_s):
    samples, decoder = decode(tracks(kind, Track(A, codec, gap=(5, gap_s)), picture_s=12 + gap_s, max_delay="700000"))
    assert [place(A, 2, samples), place(A, 7, samples)] == pytest.approx([2, 7 + gap_s], abs=0.06)
    assert "1 place(s), the first at 5." in decoder.damage


@pytest.mark.parametrize("picture_s", [0, 12])
@pytest.mark.parametrize("clock_s", [0, 12, 5000])
@pytest.mark.parametrize("pid", [256, 300])
def test_joined_broadcasts_carry_on_whatever_their_clock_and_pid(picture_s, clock_s, pid):
    later = {"mpegts_start_pid": str(pid), "tables_version": "1", "output_ts_offset": str(clock_s)}
    first = tracks("mpegts", Track(B, "mp2"), picture_s=picture_s)
    samples, _ = decode(first + tracks("mpegts", Track(A, "mp2"), picture_s=picture_s, **later))
    assert [place(B, 7, samples), place(A, 7, samples)] == pytest.approx([7, 19], abs=0.25)


@pytest.mark.parametrize(("kind", "codec"), [("mpegts", "mp2"), ("vob", "mp2"), ("matroska", "flac")])
def test_a_track_that_begins_late_is_read(kind, codec):
    data = tracks(kind, Track(np.pad(B, (0, 30 * RATE)), codec), Track(A, codec, start_s=30))
    samples, decoder = decode(data)
    assert (place(A, 7, samples), decoder.damage) == (pytest.approx(37, abs=0.05), "")


def test_a_track_that_is_announced_late_is_read():
    first = tracks("mpegts", Track(np.tile(B, 3), "mp2"))
    later = {"tables_version": "1", "output_ts_offset": "36"}
    samples, decoder = decode(first + tracks("mpegts", Track(0 * B, "mp2"), Track(A, "ac3"), **later))
    assert (place(A, 7, samples), decoder.damage) == (pytest.approx(43, abs=0.05), "")


@pytest.mark.parametrize("junk", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize(
    ("kind", "codec"),
    [("mp3", "libmp3lame"), ("adts", "aac"), ("mpegts", "mp2"), ("ogg", "libopus"), ("flac", "flac"), ("ac3", "ac3")],
)
def test_a_failure_that_lasts_to_the_end_is_reported(kind, codec, junk):
    data = tracks(kind, Track(A, codec), **({"write_xing": "0"} if kind == "mp3" else {}))
    assert decode(data)[1].damage == ""
    samples, decoder = decode(data[: len(data) // 2] + junk(len(data) // 2))
    assert place(A, 2, samples) == pytest.approx(2, abs=0.06)
    assert "damaged" in decoder.damage or "cut short" in decoder.damage


class Failing(io.BytesIO):
    """A disk on which one read fails, and the next succeeds."""

    def __init__(self, data, reads):
        super().__init__(data)
        self.reads = reads

    def read(self, count=-1):
        self.reads -= 1
        if self.reads == -1:
            raise OSError(errno.EIO, "Input/output error")
        return super().read(count)


@pytest.mark.parametrize(("kind", "codec"), [("wav", "pcm_u8"), ("ogg", "flac"), ("mp4", "aac"), ("mpegts", "mp2")])
def test_a_failed_read_is_not_taken_for_a_bad_file(kind, codec):
    def read(file):
        with Decoder(file) as decoder:
            return list(decoder.blocks())

    data = tracks(kind, Track(said(2, 4), codec))
    read(counted := Failing(data, -1))
    for reads in range(-1 - counted.reads):
        with pytest.raises(OSError, match="Input/output error"):
            read(Failing(data, reads))


@pytest.mark.parametrize("codecs", [("mp2", "ac3"), ("ac3", "aac"), ("aac", "mp2")])
def test_a_broadcast_may_change_its_codec(codecs):
    second = tracks("mpegts", Track(A, codecs[1]), tables_version="1", output_ts_offset="12")
    samples, _ = decode(tracks("mpegts", Track(B, codecs[0])) + second)
    assert [place(B, 7, samples), place(A, 7, samples)] == pytest.approx([7, 19], abs=0.1)


def test_the_search_for_late_tracks_shows_progress(monkeypatch):
    monkeypatch.setattr("zrstream.audio.view.PROGRESS_BYTES", 100_000)
    data, calls = tracks("mpegts", Track(np.tile(A, 3), "mp2")), []
    with Decoder(io.BytesIO(data), lambda: calls.append(1)):
        assert len(calls) >= len(data) // 150_000 > 5
