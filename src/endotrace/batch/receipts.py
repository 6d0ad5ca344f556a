"""What each clip's outputs were made from, so that a run resumes without reusing a stale result."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from endotrace.clinical.measuring import ClipMeasurement
from endotrace.data.sequence import Sequence
from endotrace.io import store
from endotrace.io.fingerprint import checksum

FOLDER = ".endotrace"


@dataclass(frozen=True)
class Receipt:
    recipe: str
    """A digest of the model, the options and this package's source."""
    sources: tuple[str, ...]
    """Digests of the clip's path and its sheet's; the paths themselves may name a patient."""
    pixels: str
    description: str
    """A digest of all that the file and the row say about the pixels."""
    checksums: dict[str, str]
    """Of the outputs as they were written, by file name."""
    measured_mask: str
    """The checksum of the mask behind `measurement`, which the user may have corrected."""
    structures: tuple[str, ...]
    flags: tuple[str, ...]
    """The model's, about its own mask."""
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


def recipe_digest(model_file: Path, *, clicks: bool) -> str:
    return f"{checksum(model_file)} {_source_digest()} clicks={clicks}"


def path_digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()


def pixel_digest(sequence: Sequence) -> str:
    digest = hashlib.sha256(repr((sequence.frames.shape, sequence.frames.dtype)).encode())
    for frame in sequence.frames:
        digest.update(frame.tobytes())
    return digest.hexdigest()


def description_digest(sequence: Sequence) -> str:
    return hashlib.sha256(repr(replace(sequence, frames=np.empty(0))).encode()).hexdigest()


@cache
def _source_digest() -> str:
    """The version number would not tell two installs from git apart."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
