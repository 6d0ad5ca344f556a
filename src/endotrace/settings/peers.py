"""Settings of the methods that we compare with."""

from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from endotrace.settings.section import Section


class ChanVeseSettings(Section):
    """scikit-image's Chan-Vese. Training chooses one value from each list."""

    length_weights: tuple[NonNegativeFloat, ...] = Field((0.05, 0.25, 1.0), min_length=1)
    """Its `mu`."""
    inside_weights: tuple[PositiveFloat, ...] = Field((0.5, 1.0, 2.0, 4.0), min_length=1)
    """Its `lambda1`; `lambda2` is 1."""
    iterations: tuple[PositiveInt, ...] = Field((10, 30, 100), min_length=1)
    """Stopping early is its only shape prior."""
    margin_px: int = Field(10, ge=2)
    """How far the window reaches beyond the start."""
    smoothing_px: float = Field(1.0, ge=0)
    tuning_frames: int = Field(20, ge=1)
    """How many traced frames the choice is made on."""


class AtlasSettings(Section):
    """Multi-atlas registration with locally weighted label fusion."""

    library: int = Field(100, ge=1)
    """The most training sequences kept as atlases."""
    registered: int = Field(10, ge=1)
    """How many of them, those most like the frame, are registered to it."""
    margin_px: int = Field(12, ge=4)
    """How much of an atlas beyond its structures is used."""
    affine_iterations: int = Field(30, ge=1)
    demons_iterations: int = Field(20, ge=1)
    field_smoothing_px: float = Field(4, gt=0)
    """The Gaussian that keeps the demons' displacements smooth."""
    patch_px: float = Field(5, gt=0)
    """The Gaussian over which an atlas's local mismatch is taken."""
    weight_power: float = Field(2, ge=0, le=10)
    """An atlas's vote is its local mismatch to minus this power; 0 is a majority vote."""


class UNetSettings(Section):
    """A small U-Net, trained on augmented crops."""

    width: int = Field(16, ge=2, le=128)
    """Channels at the finest of its four levels; each further level has twice as many."""
    steps: int = Field(6000, ge=10)
    batch_size: int = Field(8, ge=2, le=256)
    crop_px: int = Field(128, ge=32, le=512, multiple_of=16)
    learning_rate: float = Field(4e-3, gt=0)
    """The peak of AdamW's one-cycle schedule."""
    weight_decay: float = Field(0.05, ge=0)


METHODS: dict[str, dict[str, Any]] = {
    name: {"host": name} for name in ("chan-vese", "atlas", "u-net")
}
