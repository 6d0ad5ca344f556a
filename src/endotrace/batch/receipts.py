"""What each clip's outputs were made from, so that a run resumes without reusing a stale result."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from endotrace.data import store
from endotrace.data.sequence import Sequence
from endotrace.evaluation.measuring import ClipMeasurement

FOLDER = ".endotrace"


@dataclass(frozen=True)
class Receipt:
    recipe: str
    """A digest of the model, the options and this package's source."""
    clip: str
    """A digest of the pixels, and of all that the file and the row say about them."""
    checksums: dict[str, str]
    """Of the outputs, by file name."""
    structures: tuple[str, ...]
    measurement: ClipMeasurement

    def covers(self, files: Iterable[Path]) -> bool:
        """Whether each of `files` is still as it was written."""
        return all(f.is_file() and self.checksums.get(f.name) == checksum(f) for f in files)


def receipt_path(folder: Path, clip_id: str) -> Path:
    return folder / FOLDER / f"{clip_id}.h5"


def read_receipt(path: Path) -> Receipt | None:
    """None for one that is missing, unfinished or from another version."""
    try:
        return store.load(Receipt, path)
    except (OSError, KeyError, RuntimeError):
        return None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def recipe_digest(model_file: Path, *, clicks: bool) -> str:
    return f"{checksum(model_file)} {_source_digest()} clicks={clicks}"


def clip_digest(sequence: Sequence) -> str:
    frames = sequence.frames
    described = (replace(sequence, frames=np.empty(0)), frames.shape, frames.dtype)
    digest = hashlib.sha256(repr(described).encode())
    for frame in frames:
        digest.update(frame.tobytes())
    return digest.hexdigest()


@cache
def _source_digest() -> str:
    """The version number would not tell two installs from git apart."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
