"""Settings: one TOML file, which the environment and then the flags override."""

import difflib
import os
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from zrstream.errors import UsageError
from zrstream.index import FRONTENDS, MAX_TOPICS, TOPIC_MODELS, ModelSource
from zrstream.spread import USUAL_CORES

SYSTEM_FILE = Path("/etc/zrstream/zrstream.toml")


def _setting(default: Any, kind: type, limits: tuple[Any, ...] = ()) -> Any:
    """`limits` are the choices of a string; or the least and the most of a number, then words that may stand for it."""
    return field(default=default, metadata={"kind": kind, "limits": limits})


@dataclass(frozen=True)
class Settings:
    store: Path = _setting(Path(".zrstream"), Path)
    folder: Path | None = _setting(None, Path)
    frontend: str | None = _setting(None, str, FRONTENDS)
    model: Path | None = _setting(None, Path)
    provider: str = _setting(ModelSource.provider, str)
    topics: int | Literal["auto"] | None = _setting(None, int, (1, MAX_TOPICS, "auto"))
    topic_model: str = _setting(TOPIC_MODELS[0], str, TOPIC_MODELS)
    workers: int = _setting(USUAL_CORES, int, (1, 256))
    cluster: str | None = _setting(None, str)
    settle_s: float = _setting(2.0, float, (0, 3600))
    rescan_s: float = _setting(15.0, float, (0.1, 86_400))
    refresh_s: float = _setting(600.0, float, (0.1, 604_800))
    hang_s: float = _setting(300.0, float, (1, 86_400))
    follow_links: bool = _setting(False, bool)
    learn: bool = _setting(False, bool)
    tiers: tuple[str, ...] = _setting((), tuple)
    metrics_file: Path | None = _setting(None, Path)

    @property
    def archive_options(self) -> dict[str, Any]:
        model = ModelSource(self.model, self.provider, self.frontend)
        return {"model": model, "follow_links": self.follow_links, "workers": self.workers}


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given."""
    file = file or Path(os.environ.get("ZRSTREAM_CONFIG") or SYSTEM_FILE)
    settings = _from_file(file) if file != SYSTEM_FILE or os.path.exists(file) else Settings()
    flags["store"] = flags.get("store") or os.environ.get("ZRSTREAM_STORE") or None
    given = {key: value for key, value in flags.items() if value is not None}
    return replace(settings, **{k: _checked(k, v, f"--{k.replace('_', '-')}", Path()) for k, v in given.items()})


def _from_file(file: Path) -> Settings:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the settings file {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error
    return Settings(**{key: _checked(key, value, f"{file}: `{key}`", file.parent) for key, value in table.items()})


def _checked(key: str, value: Any, where: str, base: Path) -> Any:
    known = {setting.name: setting.metadata for setting in fields(Settings)}
    if key not in known:
        guess = difflib.get_close_matches(key.lower(), known, 1)
        raise UsageError(
            f"{where} is not a setting; " + (f"did you mean `{guess[0]}`?" if guess else f"they are {', '.join(known)}")
        )
    kind, limits = known[key]["kind"], known[key]["limits"]
    if kind is bool:
        good, wanted = isinstance(value, bool), "true or false"
    elif kind is tuple:
        value = [value] if isinstance(value, str) else value
        good = isinstance(value, list) and all(isinstance(each, str) and each for each in value)
        wanted = 'names in quotes, such as ["tx"]'
    elif kind in (int, float):
        good = limits[0] <= value <= limits[1] if type(value) in (int, kind) else value in limits[2:]
        wanted = f"{'a whole number' if kind is int else 'a number'} from {limits[0]} to {limits[1]}"
        wanted += "".join(f', or "{word}"' for word in limits[2:])
    else:
        good = (
            isinstance(value, str | Path) and value != "" and "\0" not in str(value) and (not limits or value in limits)
        )
        wanted = f"one of {', '.join(limits)}" if limits else "text in quotes"
    if not good:
        raise UsageError(f"{where} must be {wanted}, not {value!r}")
    return base / os.path.expanduser(value) if kind is Path else tuple(value) if kind is tuple else value
