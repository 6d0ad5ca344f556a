"""Settings of the methods that we compare with."""

from typing import Any

from pydantic import Field

from endotrace.settings.section import Section


class ChanVeseSettings(Section):
    pass


class AtlasSettings(Section):
    pass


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


METHODS: dict[str, dict[str, Any]] = {"u-net": {"host": "u-net"}}
