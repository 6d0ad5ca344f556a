"""Bringing one clip's outputs up to date, with whatever the user has corrected in them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measuring import measure_clip
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.errors import InputError
from endotrace.io import store
from endotrace.io.fingerprint import checksum
from endotrace.io.own_outputs import WRITTEN
from endotrace.outputs import format_1
from endotrace.outputs.clip import write_clip_outputs
from endotrace.outputs.corrections import Correction, read_correction
from endotrace.outputs.edits import Edits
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
            receipt = format_1.upgrade(outputs, sequence, receipt, propose, order.recipe)
        new = [n for n in seen if seen[n] != receipt.seen.get(n) or n == receipt.correction]
        correction = read_correction(outputs, new, sequence, receipt)
        # A correction holds on to the proposal that it was made on, whatever the model is now.
        stored = correction is not None or (same and has_models_proposal(receipt))

    proposal = proposal_under(edits, outputs, sequence, propose, stored=stored)
    sequence = edits.for_measuring(sequence)
    result, measurement = measured(sequence, proposal, edits, correction)
    measurement = replace(measurement, columns=dict(order.columns), trained_on=order.trained_on)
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
    except BaseException:
        shutil.rmtree(staged.folder, ignore_errors=True)
        raise
    outputs.commit(receipt)
    return Delivered(receipt, reused=False)


def has_models_proposal(receipt: Receipt) -> bool:
    """Under corrected or accepted work, the one that is stored may be an earlier model's."""
    return not (receipt.correction or Edits.model_validate_json(receipt.edits or "{}").held)


def proposal_under(
    edits: Edits,
    outputs: ClipOutputs,
    sequence: Sequence,
    propose: Callable[[], Segmentation],
    *,
    stored: bool,
) -> Segmentation:
    """The one that was accepted; or else the receipt's, if that is `stored`; or else a new one."""
    if not edits.held:
        return outputs.proposal().on(sequence) if stored else propose()
    if accepted := outputs.accepted_proposal():
        return accepted.on(sequence)
    raise InputError(
        f"{outputs.accepted_proposal_file}: is missing, and the accepted contours rest on it; "
        f"put it back, or move {outputs.edits_file.name} away too"
    )


def measured(
    sequence: Sequence, proposal: Segmentation, edits: Edits, correction: Correction | None
) -> tuple[Segmentation, ClipMeasurement]:
    """With all that a person has done. `sequence` is as `Edits.for_measuring` gives it."""
    result = edits.applied_to(sequence, proposal)
    result = correction.applied_to(sequence, result) if correction else result
    measurement = measure_clip(sequence, result, unedited=True)
    return result, replace(measurement, status=edits.status or measurement.status)
