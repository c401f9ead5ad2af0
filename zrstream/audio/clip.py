"""Spans of a recording, to hear or to search with."""

import io
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path

import av
import numpy as np

from zrstream.arrays import Samples
from zrstream.audio.channels import Block, named
from zrstream.audio.decoder import Decoder
from zrstream.audio.downmix import downmix
from zrstream.errors import UsageError
from zrstream.timebase import FRAME_SAMPLES, SAMPLE_RATE

CONTEXT_S = 0.15
SAME_LENGTH_S = 0.2
MIN_SEEK_S = 2.0  # nearer the start, reading through is as quick
MIX_SAMPLES = SAMPLE_RATE  # read on each side of a span, for a pause that shows what is hum and what is speech
SURVEY_SAMPLES = 10 * SAMPLE_RATE  # the same, to tell which channels belong together
STEP_SAMPLES = 4 * SAMPLE_RATE  # read at a time, where a file is read through
MAX_PLAY_SAMPLES = 64 * SAMPLE_RATE  # blocks double up to this, so that seeks grow rare
FADE_S = 0.06
LEVEL, PEAK = 0.1, 0.95
QUICK = {"compression_level": "7"}  # MP3 takes a third less time than at its usual 3, and speech needs no more
CODECS = {
    ".wav": ("wav", "pcm_s16le"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".opus": ("opus", "libopus"),
}


def read_spans(
    path: Path, spans: Sequence[tuple[float, float]], length_s: float | None = None, channel: str = ""
) -> list[Samples]:
    """The samples of each span, from the channel that an analysis named.

    Seeks if the file's index agrees with its known length, and else reads through. If neither the length nor the
    channel is known, as of a file to search with, the span is taken from the loudest speech in it.
    """
    wanted = [range(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)) for start, end in spans]
    with open(path, "rb") as file, Decoder(file) as decoder:
        margin = SURVEY_SAMPLES if length_s is None and not channel else MIX_SAMPLES
        margin *= not decoder.is_mono
        wider = [range(max(0, span.start - margin), span.stop + margin) for span in wanted]
        late = [span for span in wider if _should_seek(decoder, length_s, span.start / SAMPLE_RATE)]
        blocks = dict(zip(late, decoder.excerpts(late) or [], strict=False)) if late else {}
        if rest := [span for span in wider if span not in blocks]:
            blocks |= zip(rest, _read_through(decoder, rest), strict=True)
        clips = []
        for span, around in zip(wanted, wider, strict=True):
            block, inside = blocks[around], slice(span.start - around.start, span.stop - around.start)
            if length_s is None and not channel and len(block.channels) > 1:
                clips.append(_loudest_speech(block, inside, decoder))
            else:
                clips.append(downmix(block.only(named(channel, block.channels)))[inside])
        return clips


def play(path: Path, first: range, length_s: float | None, channel: str) -> Generator[Samples]:
    """Consecutive blocks, from the span wanted `first` to the end. The file stays open until they are closed."""
    with open(path, "rb") as file, Decoder(file) as decoder:
        start, size = first.start, max(len(first), SAMPLE_RATE)
        seeking = _should_seek(decoder, length_s, start / SAMPLE_RATE)
        while seeking and (sought := decoder.excerpts([range(start, start + size)])):
            yield (samples := downmix(sought[0].only(named(channel, sought[0].channels))))
            if len(samples) < size:
                return
            start, size = start + size, min(2 * size, MAX_PLAY_SAMPLES)
        for block in decoder.channels(start, STEP_SAMPLES):
            yield downmix(block.only(named(channel, block.channels)))


def _should_seek(decoder: Decoder, length_s: float | None, start_s: float) -> bool:
    return length_s is not None and abs(decoder.declared_s - length_s) < SAME_LENGTH_S and start_s > MIN_SEEK_S


def _read_through(decoder: Decoder, spans: Sequence[range]) -> list[Block]:
    parts: list[list[Block]] = [[] for _ in spans]
    position = min(span.start for span in spans)
    for block in decoder.channels(position, STEP_SAMPLES):
        for part, span in zip(parts, spans, strict=True):
            if (samples := block.samples[:, max(0, span.start - position) : max(0, span.stop - position)]).shape[1]:
                part.append(Block(block.channels, samples.copy()))
        if (position := position + block.samples.shape[1]) >= max(span.stop for span in spans):
            break
    return [Block.joined(part) for part in parts]


def _loudest_speech(block: Block, inside: slice, decoder: Decoder) -> Samples:
    # Here, as onnxruntime is slow to import and few clips need it.
    from zrstream.audio.silero import Silero
    from zrstream.audio.speech import as_frames, speech_mask
    from zrstream.audio.survey import Survey

    judge = partial(speech_mask, Silero())
    (survey := Survey(judge)).add(block)
    mixes = [downmix(block.only(group)) for group in survey.groups(decoder.tracks)]

    def spoken(mix: Samples) -> float:
        speech = np.repeat(judge(as_frames(mix)), FRAME_SAMPLES)[inside]
        return float(np.square(mix[inside][: len(speech)][speech]).sum())

    return (max(mixes, key=spoken) if len(mixes) > 1 else mixes[0])[inside]


def with_context(start_s: float, end_s: float) -> tuple[float, float]:
    return max(0.0, start_s - CONTEXT_S), end_s + CONTEXT_S


def polish(samples: Samples) -> Samples:
    """Even loudness and soft edges."""
    if not len(samples):
        return samples
    samples = samples - samples.mean()
    gain = min(LEVEL / (samples.std() + 1e-9), PEAK / (np.abs(samples).max() + 1e-9))
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1]) / (FADE_S * SAMPLE_RATE)
    return (samples * gain * np.sin(from_edge.clip(max=1) * np.pi / 2) ** 2).astype(np.float32)


def encode(samples: Samples, suffix: str, bit_rate: int = 48_000) -> bytes:
    """The bytes of an audio file of the kind that `suffix` names."""
    if suffix.lower() not in CODECS:
        raise UsageError(f"cannot write {suffix or 'a file with no extension'}: use one of {', '.join(CODECS)}")
    kind, codec = CODECS[suffix.lower()]
    with av.open(buffer := io.BytesIO(), "w", format=kind) as container:
        stream = container.add_stream(codec, rate=SAMPLE_RATE, layout="mono", bit_rate=bit_rate, options=QUICK)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()
