"""Choosing the acoustic model, and finding its weights on disk or on Hugging Face."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from zrstream.encoder.identity import CURRENT, frontend_of, is_shipped
from zrstream.errors import ModelError, StoreError
from zrstream.index.store.database import Store
from zrstream.index.store.disk import exists

if TYPE_CHECKING:
    from zrstream.encoder.analysis import Analyser

REPOSITORY = "openai/whisper-tiny"
REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
WEIGHTS = "model.safetensors"
LONGEST_WAIT_S = 86_400
FRONTENDS = tuple(CURRENT)


@dataclass(frozen=True)
class ModelSource:
    """All that a worker needs to load the model."""

    folder: Path | None = None
    provider: str = "CPUExecutionProvider"
    frontend: str | None = None  # one of FRONTENDS; None follows the store
    kept: str = ""  # the identity of the model that the store's speech was read with

    def suiting(self, store: Store) -> Self:
        """With the store's own model, where it has speech, and else with the current one."""
        with store.read() as txn:
            header = txn.header
        kept = header.model if header.units_stage or header.next_passage else ""
        return replace(self, frontend=self.frontend or frontend_of(header.model), kept=kept)

    def fetched(self) -> Self:
        """With the weights on disk, so that workers do not each download them."""
        return self if self.frontend == "sou" else replace(self, folder=self.weights().parent)

    def weights(self) -> Path:
        if self.folder is None:
            return _download()
        if not exists(self.folder / WEIGHTS):
            raise ModelError(f"{self.folder} holds no {WEIGHTS}: fill it with `zrstream fetch-model {self.folder}`")
        return self.folder / WEIGHTS

    def identity(self) -> str:
        return self.kept or CURRENT[self.frontend or "whisper"]

    def check(self) -> None:
        if not is_shipped(self.identity()) or frontend_of(self.identity()) != self.frontend:
            raise StoreError(
                f"the store was made with the acoustic model {self.identity()}, "
                f"not {CURRENT[self.frontend or 'whisper']}: use that model, or run `zrstream reindex`"
            )

    def load(self) -> Analyser:
        from zrstream.encoder.acoustic import WhisperModel
        from zrstream.encoder.analysis import Analyser
        from zrstream.encoder.cepstra import CepstralModel

        return Analyser(
            CepstralModel() if self.frontend == "sou" else WhisperModel(self.weights(), self.provider, self.identity())
        )


def fetch_model(folder: Path) -> None:
    """Put the weights in a folder, for a server with no network."""
    from zrstream.encoder.acoustic import checked_weights

    checked_weights(source := _download())
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, folder / WEIGHTS)


def _download() -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # A huge number there means "no limit", and overflows in the HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)
    with suppress(OSError):
        if isinstance(cached := try_to_load_from_cache(REPOSITORY, WEIGHTS, revision=REVISION), str):
            return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise ModelError(
            f"cannot download {REPOSITORY} from Hugging Face ({type(error).__name__}). Run `zrstream fetch-model DIR` "
            "on a machine with a network, copy DIR here, and give `--model DIR`"
        ) from error
