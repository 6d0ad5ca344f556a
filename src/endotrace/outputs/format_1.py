"""Taking over a clip's outputs from format 1, which kept no copy of what it wrote."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from endotrace.clinical.measuring import measure_clip
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.data.tracing_masks import with_contours
from endotrace.io import store
from endotrace.io.fingerprint import checksum
from endotrace.io.loading import load_labels
from endotrace.io.own_outputs import WRITTEN
from endotrace.outputs.clip import write_clip_outputs
from endotrace.outputs.corrections import contour_labels
from endotrace.outputs.folder import ASIDE, ClipOutputs
from endotrace.outputs.receipts import VERSION, Proposal, Receipt, pixel_digest

_OTHER_MODEL = (
    "another model made this mask, so its own frames may be taken for corrected ones: "
    "state ed_frame and es_frame"
)


@dataclass(frozen=True)
class _OldFields:
    measured_mask: str
    flags: tuple[str, ...]


def upgrade(
    outputs: ClipOutputs,
    sequence: Sequence,
    receipt: Receipt,
    propose: Callable[[], Segmentation],
    recipe: str,
) -> Receipt:
    """Work out which frames of its mask were the model's: from the contours file while that is
    still the model's, or else from the model."""
    files, old = outputs.files, store.load(_OldFields, outputs.receipt_file)
    notes: tuple[str, ...] = ()
    if not files.mask.exists():
        labels = propose().labels
    elif receipt.covers([files.mask]):
        labels = load_labels(files.mask, sequence)
    elif (
        receipt.covers([files.contours]) and old.measured_mask == receipt.checksums[files.mask.name]
    ):
        labels = _before_edits(
            outputs, sequence, _from_contours(outputs, sequence, receipt.structures)
        )
    else:
        labels = _before_edits(outputs, sequence, propose().labels)
        notes = () if receipt.has_model_of(recipe) else (_OTHER_MODEL,)
    written = Segmentation(
        labels, receipt.structures, np.empty(0), "automatic", flags=old.flags, notes=notes
    )
    return _record(outputs, sequence, replace(receipt, recipe=""), written)


def adopt_export(outputs: ClipOutputs, sequence: Sequence, structures: tuple[str, ...]) -> None:
    """The workflow wrote no receipts. Where its mask and its contours disagree, the mask is taken
    as corrected, and the contours are kept aside in case it was they."""
    files = outputs.files
    labels = _before_edits(outputs, sequence, _from_contours(outputs, sequence, structures))
    checksums = {path.name: checksum(path) for path in files if path.exists()}
    if not np.array_equal(labels, load_labels(files.mask, sequence)):
        checksums[files.mask.name] = ""
        (outputs.folder / ASIDE).mkdir(parents=True, exist_ok=True)
        shutil.copy(files.contours, outputs.folder / ASIDE / f"format-1-{files.contours.name}")
    written = Segmentation(labels, structures, np.empty(0), "automatic")
    measurement = measure_clip(sequence, written)
    receipt = Receipt("", (), pixel_digest(sequence), "", checksums, structures, measurement)
    _record(outputs, sequence, receipt, written)


def _from_contours(
    outputs: ClipOutputs, sequence: Sequence, structures: tuple[str, ...]
) -> np.ndarray:
    labels = np.zeros(sequence.frames.shape, np.uint8)
    for frame, painted in contour_labels(outputs.files.contours, sequence, structures).items():
        labels[frame] = painted
    return labels


def _before_edits(outputs: ClipOutputs, sequence: Sequence, guess: np.ndarray) -> np.ndarray:
    """The mask's own frames where `guess` at the model's differs by stray pixels at most."""
    labels = load_labels(outputs.files.mask, sequence)
    for own, guessed in zip(labels, guess, strict=True):
        differing = (own == 1) != (guessed == 1)
        rim = np.count_nonzero((own == 1) & ~ndimage.binary_erosion(own == 1))
        if differing.sum() > 0.3 * rim or ndimage.binary_erosion(differing, np.ones((2, 2))).any():
            own[:] = guessed
    return labels


def _record(
    outputs: ClipOutputs, sequence: Sequence, receipt: Receipt, written: Segmentation
) -> Receipt:
    write_clip_outputs(outputs.folder / WRITTEN, sequence, written, movie=False)
    receipt = replace(receipt, version=VERSION)
    store.save_each([receipt, Proposal.of(with_contours(sequence, written))], outputs.receipt_file)
    return receipt
