"""Choosing the acoustic model, and finding its weights on disk or on Hugging Face."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Self

from zrstream.errors import ModelError, StoreError
from zrstream.index.store.database import Store

if TYPE_CHECKING:
    from zrstream.encoder.analysis import Analyser

REPOSITORY = "openai/whisper-tiny"
WEIGHTS = "model.safetensors"
FRONTENDS = ("whisper", "sou")
SOU = "sou/1"


def frontend_of(identity: str) -> str:
    return "sou" if identity == SOU else "whisper"


@dataclass(frozen=True)
class ModelSource:
    """All that a worker needs to load the model."""

    folder: Path | None = None
    provider: str = "CPUExecutionProvider"
    frontend: str | None = None  # one of FRONTENDS; None follows the store

    def suiting(self, store: Store) -> Self:
        with store.read() as txn:
            return replace(self, frontend=self.frontend or frontend_of(txn.header.model))

    def fetched(self) -> Self:
        """With the weights on disk, so that workers do not each download them."""
        return self if self.frontend == "sou" else replace(self, folder=self.weights().parent)

    def weights(self) -> Path:
        if self.folder is None:
            return _download()
        if not (self.folder / WEIGHTS).is_file():
            raise ModelError(f"{self.folder} holds no {WEIGHTS}: fill it with `zrstream fetch-model {self.folder}`")
        return self.folder / WEIGHTS

    def identity(self) -> str:
        """Names what makes the frames. Frames under two identities cannot be compared."""
        if self.frontend == "sou":
            return SOU
        return (
            "whisper-tiny/"
            + hashlib.sha256((files("zrstream.encoder") / "projection.npz").read_bytes()).hexdigest()[:12]
        )

    def check(self, store: Store) -> None:
        """A store that has never held speech takes any model."""
        with store.read() as txn:
            header = txn.header
        if (header.units_stage or header.next_passage) and header.model not in ("", self.identity()):
            raise StoreError(
                f"the store at {store.path} was made with the acoustic model {header.model}, "
                f"not {self.identity()}: use that model, or a new store"
            )

    def load(self) -> "Analyser":
        from zrstream.encoder.acoustic import WhisperModel
        from zrstream.encoder.analysis import Analyser
        from zrstream.encoder.cepstra import CepstralModel

        return Analyser(CepstralModel() if self.frontend == "sou" else WhisperModel(self.weights(), self.provider))


def fetch_model(folder: Path) -> None:
    """Put the weights in a folder, for a server with no network."""
    from zrstream.encoder.acoustic import checked_weights

    checked_weights(source := _download())
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, folder / WEIGHTS)


def _download() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with suppress(OSError):
        if isinstance(cached := try_to_load_from_cache(REPOSITORY, WEIGHTS), str):
            return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise ModelError(
            f"cannot download {REPOSITORY} from Hugging Face ({type(error).__name__}). Run `zrstream fetch-model DIR` "
            "on a machine with a network, copy DIR here, and give `--model DIR`; or give `--frontend sou`, "
            "which needs no model but finds fewer words across voices"
        ) from error
