"""Reading a file that a user saved."""

from pathlib import Path

from zrstream.errors import UsageError

MAX_BYTES = 50_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def read_bytes(path: Path) -> bytes:
    """A file that a user made, of a size that a person could have made."""
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
    return raw


def read_text(path: Path, save_as: str = '"CSV UTF-8"') -> str:
    """With its byte-order mark, if it has one."""
    if path.suffix.lower() in WORKBOOKS:
        raise UsageError(f"{path} is a workbook: save its sheet as {save_as}")
    try:
        return read_bytes(path).decode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as {save_as}") from error
