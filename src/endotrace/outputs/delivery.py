"""Bringing one clip's outputs up to date, with whatever the user has corrected in them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measuring import measure_clip
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.io import store
from endotrace.io.fingerprint import checksum
from endotrace.io.own_outputs import WRITTEN
from endotrace.outputs import format_1
from endotrace.outputs.clip import write_clip_outputs
from endotrace.outputs.corrections import read_correction
from endotrace.outputs.folder import ClipOutputs
from endotrace.outputs.receipts import (
    VERSION,
    Proposal,
    Receipt,
    description_digest,
    pixel_digest,
)
from endotrace.outputs.stills import Stills


@dataclass(frozen=True)
class Order:
    """What is wanted for a clip, and where it comes from."""

    recipe: str
    movie: bool
    columns: dict[str, str] = field(default_factory=dict)
    trained_on: bool = False
    sources: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()
    """Files that are no correction, whatever their names."""


@dataclass(frozen=True)
class Delivered:
    receipt: Receipt
    reused: bool

    @property
    def measurement(self) -> ClipMeasurement:
        return self.receipt.measurement


def deliver(
    outputs: ClipOutputs, sequence: Sequence, propose: Callable[[], Segmentation], order: Order
) -> Delivered:
    """`propose` runs the model. It is not called if its result is stored, corrected or accepted.

    `sequence` is as `Edits.for_the_model` gives it.
    """
    outputs.bring_back()
    receipt, pixels = outputs.receipt(), pixel_digest(sequence)
    seen, edits = outputs.users_files(receipt, order.inputs), outputs.edits(pixels)
    edited = edits.model_dump_json(exclude_defaults=True)
    made_from = order.recipe, pixels, description_digest(sequence)
    wanted = [path for path in outputs.files if order.movie or path != outputs.files.movie]
    correction, stored = None, False
    if receipt:
        same = (receipt.recipe, receipt.pixels, receipt.description) == made_from
        known = {name: sha for name, sha in receipt.seen.items() if name in seen}
        whole = receipt.covers(path for path in wanted if path.name not in seen)
        same_edits = known == seen and receipt.edits == edited
        if same and whole and same_edits and receipt.correction in ("", *seen):
            return Delivered(receipt, reused=True)
        if seen and receipt.version < VERSION and receipt.pixels == pixels:
            receipt = format_1.upgrade(outputs, sequence, receipt, propose)
        new = [n for n in seen if seen[n] != receipt.seen.get(n) or n == receipt.correction]
        correction = read_correction(outputs, new, sequence, receipt)
        # A correction holds on to the proposal that it was made on, whatever the model is now.
        stored = correction is not None or (same and not receipt.correction)

    held = outputs.accepted_proposal() or (outputs.proposal() if stored else None)
    proposal = held.on(sequence) if held else propose()
    sequence, result = edits.for_measuring(sequence), edits.applied_to(sequence, proposal)
    result = correction.applied_to(sequence, result) if correction else result
    measurement = measure_clip(sequence, result, columns=order.columns, trained_on=order.trained_on)
    measurement = replace(measurement, status=edits.status or measurement.status)
    kept = [correction.file.name] if correction else []

    staged = outputs.staged
    try:
        skipped = [staged.folder / name for name in kept]
        write_clip_outputs(
            staged.folder,
            sequence,
            result,
            movie=order.movie,
            keep=skipped,
            measurement=measurement,
        )
        checksums = {path.name: checksum(path) for path in staged.files if path.exists()}
        if receipt and correction:
            checksums |= {
                name: receipt.checksums[name] for name in kept if name in receipt.checksums
            }
        else:
            (staged.folder / WRITTEN).mkdir(parents=True)
            shutil.copyfile(staged.files.mask, staged.written.mask)
            shutil.copyfile(staged.files.contours, staged.written.contours)
        receipt = Receipt(
            recipe=order.recipe,
            sources=order.sources,
            pixels=pixels,
            description=made_from[2],
            checksums=checksums,
            structures=result.structures,
            measurement=measurement,
            seen=seen,
            correction="".join(kept),
            version=VERSION,
            edits=edited,
        )
        stills = Stills.of(sequence, result, measurement) if order.movie else None
        store.save_each([receipt, Proposal.of(proposal), stills], staged.receipt_file)
    finally:
        outputs.commit()
    return Delivered(receipt, reused=False)
