"""The names of the acoustic models. Frames under two names cannot be compared, so a store keeps to one."""

from importlib.resources import files
from importlib.resources.abc import Traversable

# A Whisper model is named after the SHA-256 of its projection. Every released projection ships for good.
WHISPER = "whisper-tiny/4de10d0a8fb4"
SOU = "sou/1"
CURRENT = {"whisper": WHISPER, "sou": SOU}  # the model that a new store gets, by front end


def frontend_of(identity: str) -> str:
    return "sou" if identity == SOU else "whisper"


def projection_file(identity: str) -> Traversable:
    return files("zrstream.encoder") / "projections" / f"{identity.removeprefix('whisper-tiny/')}.npz"


def is_shipped(identity: str) -> bool:
    return identity == SOU or projection_file(identity).is_file()
