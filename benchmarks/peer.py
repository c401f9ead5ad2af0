"""zrstream from folder to topics, then faster-whisper tiny (int8, batches of 8, greedy) on the same audio and cores.

MODEL is made by: ct2-transformers-converter --model openai/whisper-tiny --output_dir MODEL \
    --copy_files tokenizer.json --quantization int8
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)


def main() -> None:
    from common import export, measure, show
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("model")
    parser.add_argument("--every", type=int, default=1, help="the peer takes only every n-th file; its cost is linear")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        cost, files = measure("index", arguments.audio, "--store", store), export("files", Path(store))
    ours = sum(float(row["seconds"]) for row in files) / cost.seconds

    threads = len(os.sched_getaffinity(0))
    pipeline = BatchedInferencePipeline(WhisperModel(arguments.model, "cpu", compute_type="int8", cpu_threads=threads))
    began, chosen, words = time.perf_counter(), files[:: arguments.every], 0
    for row in chosen:
        segments, _ = pipeline.transcribe(str(arguments.audio / row["file"]), batch_size=8, beam_size=1, temperature=0)
        words += sum(len(segment.text.split()) for segment in segments)
    theirs = sum(float(row["seconds"]) for row in chosen) / (time.perf_counter() - began)
    show(
        "× real time", {"zrstream": ours, "faster_whisper": theirs, "ratio": ours / theirs, "words_transcribed": words}
    )


if __name__ == "__main__":
    main()
