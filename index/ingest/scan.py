"""What is in the watched folder. A scan is the truth."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from zrstream.index.ingest.file_states import signature_of
from zrstream.index.store.records import Signature, printable

SKIPPED_NAMES = {
    "@eadir",
    "__macosx",
    "#recycle",
    "#snapshot",
    "$recycle.bin",
    "system volume information",
    "lost+found",
}
SKIPPED_NAMES |= {"readme", "license", "licence", "md5sums", "sha1sums", "sha256sums", "icon\r"}
_UNFINISHED = "part partial filepart crdownload download tmp temp swp bak lock !sync !qb"
_SIDECARS = """eaf pfsx pfs etf textgrid trs cha exb flextext lift imdi cmdi session person meta sprj srt vtt ass sub
    lab md5 sha sha1 sha256 sha512 sfv ffp par2 xml xmp json toml yaml yml ini cfg db sqlite mdb faiss prom log nfo cue
    m3u m3u8 pls xspf wpl pk pkf sfk peak reapeaks gpk mrk asd aup aup3 rpp sesx lnk url"""
_DOCUMENTS = """txt text md rst csv tsv rtf pdf doc docx odt xls xlsx ods ppt pptx odp htm html css js py pyc sh jpg
    jpeg png gif tif tiff bmp webp heic svg psd dng cr2 nef thm zip gz tgz bz2 xz tar 7z rar"""
SKIPPED_ENDINGS = frozenset(f"{_UNFINISHED} {_SIDECARS} {_DOCUMENTS}".split())
TRANSCRIPT_ENDINGS = (".eaf", ".textgrid", ".srt", ".vtt")


def is_skipped(name: str, folder: bool = False) -> bool:
    """Whether a name is hidden, unfinished or plainly not a recording."""
    name = name.lower()
    if name.startswith((".", "~$")) or name in SKIPPED_NAMES:
        return True
    return not folder and (name.endswith("~") or ("." in name and name.rpartition(".")[2] in SKIPPED_ENDINGS))


def is_sidecar(name: str) -> bool:
    """Whether a name is that of a transcript."""
    return name.lower().endswith(TRANSCRIPT_ENDINGS) and not name.startswith(".")


@dataclass
class Scan:
    files: dict[str, Signature] = field(default_factory=dict)
    outside: set[str] = field(default_factory=set)  # those of `files` that are links out of the folder
    linked: set[str] = field(default_factory=set)  # where the links that were followed lead
    problems: set[str] = field(default_factory=set)
    transcripts: dict[str, Signature] = field(default_factory=dict)


def scan(folder: Path, store: Path, follow_links: bool, progress: Callable[[], object] = lambda: None) -> Scan:
    found, pending = Scan(), [""]
    seen = {os.path.realpath(store)}
    while pending:
        prefix = pending.pop()
        progress()
        if (real := os.path.realpath(folder / prefix)) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder / prefix) as entries:
                listing = sorted(entries, key=lambda entry: entry.name)
        except OSError as error:
            found.problems.add(f"cannot list {printable(str(folder / prefix))}: {error.strerror}")
            continue
        for entry in listing:
            try:
                if is_sidecar(entry.name) and entry.is_file(follow_symlinks=follow_links):
                    found.transcripts[prefix + entry.name] = signature_of(entry.stat())
                if is_skipped(entry.name, is_folder := entry.is_dir()):
                    continue
                leaves = entry.is_symlink() and not Path(os.path.realpath(entry.path)).is_relative_to(folder)
                if leaves and not follow_links:
                    found.files[prefix + entry.name] = signature_of(entry.stat(follow_symlinks=False))
                    found.outside.add(prefix + entry.name)
                elif is_folder:
                    if leaves or not entry.is_symlink():
                        pending.append(f"{prefix}{entry.name}/")
                    if leaves:
                        found.linked.add(os.path.realpath(entry.path))
                elif stat.S_ISREG((status := entry.stat()).st_mode):
                    found.files[prefix + entry.name] = signature_of(status)
            except FileNotFoundError:
                continue
            except OSError as error:
                found.problems.add(f"cannot examine {printable(entry.path)}: {error.strerror}")
    return found
