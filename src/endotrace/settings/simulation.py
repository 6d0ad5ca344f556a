"""The built-in simulated cohort."""

from typing import Self

from pydantic import Field, model_validator

from endotrace.settings.section import Section


class SimulationSettings(Section):
    seed: int = Field(0, ge=0, lt=2**31)
    subjects: int = Field(20, ge=1, le=10_000)
    frames: int = Field(4, ge=1, le=100)
    """From end-systole to end-diastole, both included. A single frame lies halfway."""
    size: int = Field(140, ge=32, le=1024)
    """Side of the image in pixels. Anatomy, speckle and click errors all scale with it."""
    beats: int = Field(0, ge=0, le=10)
    """0 gives the paper's half cycle; otherwise whole beats, with no ES or ED frame stated."""

    @model_validator(mode="after")
    def _beats_need_motion(self) -> Self:
        if self.beats and self.frames < 2:
            raise ValueError("beats needs frames of 2 or more")
        return self
