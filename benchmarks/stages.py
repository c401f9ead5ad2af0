"""The CPU seconds that a worker spends on an hour of audio, by stage, and with each of the two encoders."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO
from unittest.mock import patch

from common import show
from threadpoolctl import threadpool_limits

from zrstream.audio.decoder import Decoder
from zrstream.encoder.analysis import fingerprints
from zrstream.index import ModelSource


def decode(file: BinaryIO) -> float:
    with Decoder(file) as decoder:
        for _ in decoder.channels():
            pass
    return decoder.seconds


def each(work: Callable[[BinaryIO], object], paths: list[Path]) -> list[object]:
    results = []
    for path in paths:
        with open(path, "rb") as file:
            results.append(work(file))
    return results


def cpu_s(work: Callable[[BinaryIO], object], paths: list[Path]) -> float:
    each(work, paths[:1])
    began = time.process_time()
    each(work, paths)
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--every", type=int, default=10, help="take only every n-th file")
    arguments = parser.parse_args()
    paths = sorted(arguments.audio.rglob("*.*"))[:: arguments.every]
    with patch("zrstream.encoder.acoustic.SUITED", False):
        onnx = ModelSource().load()
    with threadpool_limits(1):
        hours = sum(each(decode, paths)) / 3600
        decoded, heard, whole, other = (
            cpu_s(w, paths) / hours for w in (decode, fingerprints, ModelSource().load(), onnx)
        )
    show("an hour", {"decoding": decoded, "speech": heard - decoded, "encoder": whole - heard, "onnx": other - heard})


if __name__ == "__main__":
    main()
