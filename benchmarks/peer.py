"""zrstream from folder to topics, then faster-whisper tiny at its best on the same audio and cores.

That is one single-threaded process a core: int8, batches of 8, greedy, with the language given.
MODEL is made by: ct2-transformers-converter --model openai/whisper-tiny --output_dir MODEL \
    --copy_files tokenizer.json --quantization int8
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from functools import cache, partial
from pathlib import Path

for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@cache
def pipeline(model: str) -> object:
    import av
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    opened = av.open  # faster-whisper 1.2 gives it an option that PyAV 19 no longer has
    av.open = lambda file, mode, metadata_errors: opened(file, mode)
    return BatchedInferencePipeline(WhisperModel(model, "cpu", compute_type="int8", cpu_threads=1))


def transcribe(model: str, language: str, path: Path) -> int:
    segments, _ = pipeline(model).transcribe(str(path), language=language, batch_size=8, beam_size=1, temperature=0)
    return sum(len(segment.text.split()) for segment in segments)


def main() -> None:
    from common import export, measure, show

    from zrstream.spread import CORES

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("model")
    parser.add_argument("--language", default="en")
    parser.add_argument("--every", type=int, default=1, help="the peer takes only every n-th file; its cost is linear")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        cost, files = measure("index", arguments.audio, "--store", store), export("files", Path(store))
    ours = sum(float(row["seconds"]) for row in files) / cost.seconds

    chosen, work = files[:: arguments.every], partial(transcribe, arguments.model, arguments.language)
    with multiprocessing.get_context("spawn").Pool(CORES, pipeline, [arguments.model]) as pool:
        pool.map(time.sleep, [1] * CORES, 1)  # the models load meanwhile
        began = time.perf_counter()
        words = sum(pool.map(work, [arguments.audio / row["file"] for row in chosen], 1))
        theirs = sum(float(row["seconds"]) for row in chosen) / (time.perf_counter() - began)
    show(
        "× real time", {"zrstream": ours, "faster_whisper": theirs, "ratio": ours / theirs, "words_transcribed": words}
    )


if __name__ == "__main__":
    main()
