"""Telling whether a file has changed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_DETACHED_DATA = {".mhd": (".raw", ".zraw"), ".nhdr": (".raw", ".raw.gz")}


def stored_files(paths: Iterable[Path]) -> list[Path]:
    """The files that hold these inputs: a folder's contents, and a header's data file too."""
    files = []
    for path in paths:
        beside = [path.with_suffix(end) for end in _DETACHED_DATA.get(path.suffix.lower(), ())]
        files += sorted(path.iterdir()) if path.is_dir() else [path, *beside]
    return [file for file in files if file.is_file()]


def fingerprint(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Without reading them."""
    states = ((file, file.stat()) for file in stored_files(paths))
    return [(str(file), state.st_size, state.st_mtime_ns) for file, state in states]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
