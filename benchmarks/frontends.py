"""Links of the `sou` front end and of its alternatives, on a corpus with phone alignments."""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path

from common import score_export, show
from features import WARPS, Fdlp, Warped, acoustic_dotplot, index_with, likeliest_warps, recordings
from threadpoolctl import threadpool_limits

from zrstream.encoder.cepstra import CepstralModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus.resolve()
    paths, warped = recordings(corpus / "audio"), {warp: Warped(warp) for warp in WARPS}
    variants = {
        "MFCC": (dict.fromkeys(paths, CepstralModel()), nullcontext),
        "MFCC, acoustic dotplot": (dict.fromkeys(paths, CepstralModel()), acoustic_dotplot),
        "MFCC with VTLN": ({path: warped[warp] for path, warp in likeliest_warps(paths).items()}, nullcontext),
        "FDLP": (dict.fromkeys(paths, Fdlp()), nullcontext),
    }
    for name, (models, context) in variants.items():
        with tempfile.TemporaryDirectory() as store, threadpool_limits(1), context():
            index_with(Path(store), corpus / "audio", models)
            show(name, score_export("links", corpus, Path(store)))


if __name__ == "__main__":
    main()
