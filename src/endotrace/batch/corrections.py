"""Measuring a mask that the user has corrected, in place of the model's."""

from pathlib import Path

from endotrace.batch.receipts import Receipt, pixel_digest
from endotrace.data.phase import stated_phases
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.errors import InputError
from endotrace.io.loading import load_labels

_WAY_OUT = "it was edited and is kept: mend it, or move it away to have it made again"


def corrected_segmentation(mask: Path, sequence: Sequence, receipt: Receipt) -> Segmentation:
    """The model's flags judged its own contours, so they become a note."""
    try:
        if receipt.pixels != pixel_digest(sequence):
            raise InputError(f"{mask}: was drawn on other pixels than the clip now has")
        labels = load_labels(mask, sequence)
        if labels.max() > len(receipt.structures):
            known = ", ".join(f"{name} is {k}" for k, name in enumerate(receipt.structures, 1))
            raise InputError(f"{mask}: holds the value {labels.max()}, but {known}")
    except InputError as error:
        raise InputError(f"{error}; {_WAY_OUT}") from None
    flagged = f" (the model's was flagged {', '.join(receipt.flags)})" if receipt.flags else ""
    notes = (f"measured from a corrected mask{flagged}",)
    return Segmentation(
        labels, receipt.structures, stated_phases(sequence), "automatic", notes=notes
    )
