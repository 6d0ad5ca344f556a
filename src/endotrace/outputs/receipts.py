"""What each clip's outputs were made from, so that a run resumes without reusing a stale result."""

import hashlib
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from endotrace.clinical.clip import ClipMeasurement
from endotrace.data.labels import bounding_box
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.io import store
from endotrace.io.fingerprint import checksum

VERSION = 2


@dataclass(frozen=True)
class Receipt:
    recipe: str
    """Digests of the model and of this package's source, and the options."""
    sources: tuple[str, ...]
    """Digests of the clip's path and its sheet's; the paths themselves may name a patient."""
    pixels: str
    description: str
    """A digest of all that the file and the row say about the pixels."""
    checksums: dict[str, str]
    """Of the outputs as they were written, by file name."""
    structures: tuple[str, ...]
    measurement: ClipMeasurement
    seen: dict[str, str] = field(default_factory=dict)
    """The checksums of the user's own versions of the outputs, when they were last read."""
    correction: str = ""
    """The name of the one that was measured; the others differed in nothing."""
    version: int = 1
    edits: str = ""
    """What had been done on the review page, as JSON."""

    def covers(self, files: Iterable[Path]) -> bool:
        """Whether each of `files` is still as it was written."""
        return all(f.is_file() and self.checksums.get(f.name) == checksum(f) for f in files)

    def has_model_of(self, recipe: str) -> bool:
        """And its options, whatever the version of endotrace."""
        return self.recipe.split()[::2] == recipe.split()[::2]


@dataclass(frozen=True, eq=False)
class Proposal:
    """What the model found, before any correction. Its labels are cut to their bounding box."""

    segmentation: Segmentation
    corner: tuple[int, int]

    @classmethod
    def of(cls, segmentation: Segmentation) -> "Proposal":
        used = segmentation.labels.max(axis=0)
        rows, columns = bounding_box(used) if used.any() else np.s_[0:1, 0:1]
        labels = segmentation.labels[:, rows, columns]
        cut = replace(segmentation, labels=labels, diagnostics={}, quality={})
        return cls(cut, (int(rows.start), int(columns.start)))

    def on(self, sequence: Sequence) -> Segmentation:
        (top, left), cut = self.corner, self.segmentation.labels
        labels = np.zeros(sequence.frames.shape, np.uint8)
        labels[:, top : top + cut.shape[1], left : left + cut.shape[2]] = cut
        return replace(self.segmentation, labels=labels)


def read_receipt(path: Path) -> Receipt | None:
    """None for one that is missing, unfinished or unreadable."""
    try:
        return store.load(Receipt, path)
    except (OSError, KeyError, RuntimeError):
        return None


def recipe_digest(model_file: Path, *, clicks: bool) -> str:
    return f"{checksum(model_file)} {source_digest()} clicks={clicks}"


def path_digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()


def pixel_digest(sequence: Sequence) -> str:
    digest = hashlib.sha256(repr((sequence.frames.shape, sequence.frames.dtype)).encode())
    for frame in sequence.frames:
        digest.update(frame.tobytes())
    return digest.hexdigest()


def description_digest(sequence: Sequence) -> str:
    with np.printoptions(threshold=sys.maxsize):
        return hashlib.sha256(repr(replace(sequence, frames=np.empty(0))).encode()).hexdigest()


@cache
def source_digest() -> str:
    """The version number would not tell two installs from git apart."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
