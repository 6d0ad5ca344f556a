"""Random training examples: a warped, re-lit crop of one traced frame, with or without clicks."""

import numpy as np
import torch
from torch.nn import functional

from endotrace.data.sequence import Clicks
from endotrace.data.working import WorkingCase
from endotrace.methods.peers.unet.network import inputs_of, pixel_positions

_CLICK_ERROR_PX = 3.0
_DIRECTION_ERROR_RAD = 0.1


def _rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


class Augmenter:
    def __init__(self, cases: list[WorkingCase], crop_px: int, seed: int) -> None:
        self._cases, self._side = cases, crop_px
        self._random = np.random.default_rng(seed)
        self._offsets = pixel_positions(crop_px, crop_px) - (crop_px - 1) / 2
        self._centres = [np.argwhere(case.cavity > 0.5)[:, 1:].mean(axis=0) for case in cases]

    def example(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The network's inputs, and each pixel's share of background and of each structure."""
        index = self._random.integers(len(self._cases))
        case, centre = self._cases[index], self._centres[index]
        frame = self._random.integers(len(case.cavity))
        shape = np.array(case.sequence.sector.shape)
        positions = self._positions(centre, shape)
        layers = [case.sequence.frames[frame] / 255, case.sequence.sector, *case.masks[:, frame]]
        grid = ((2 * positions + 1) / torch.tensor(shape) - 1).flip(-1)
        source = torch.from_numpy(np.stack(layers, dtype=np.float32))
        warped = functional.grid_sample(source[None], grid[None], align_corners=False)[0]
        image, sector, masks = warped[0], warped[1], warped[2:]
        inputs = inputs_of(self._relit(image) * sector, positions, self._clicks(case, centre))
        return inputs, torch.cat([(1 - masks.sum(0, keepdim=True)).clamp(min=0), masks])

    def _positions(self, centre: np.ndarray, shape: np.ndarray) -> torch.Tensor:
        """Where each pixel of the crop comes from: mostly near the cavity, else anywhere."""
        random = self._random
        if random.random() < 0.75:
            middle = centre + random.uniform(-0.2, 0.2, 2) * self._side
        else:
            margin = np.minimum(shape, 0.7 * self._side) / 2
            middle = random.uniform(margin, shape - margin)
        zoom = np.exp(random.uniform(-0.27, 0.27))
        stretch = np.eye(2) + random.normal(0, 0.07, (2, 2))
        matrix = torch.tensor(zoom * _rotation(random.normal(0, 0.2)) @ stretch).float()
        bend = 3.5 * self._smooth_noise(2, knots=5) + 1.0 * self._smooth_noise(2, knots=10)
        return (self._offsets + bend.permute(1, 2, 0)) @ matrix + torch.tensor(middle).float()

    def _relit(self, image: torch.Tensor) -> torch.Tensor:
        """Another scanner's look: sharpness, gamma, uneven gain, drop-outs, haze and noise."""
        random = self._random
        blurred = functional.avg_pool2d(image[None], 3, stride=1, padding=1)[0]
        image = torch.lerp(image, blurred, random.uniform(-0.7, 1)).clamp(min=1e-4)
        log_gain = random.normal(-0.05, 0.15) + 0.2 * self._smooth_noise(1, knots=4)[0]
        log_gain += random.uniform(0, 0.3) * self._smooth_noise(1, knots=10)[0]
        image = torch.exp(image.log() * np.exp(random.uniform(-0.45, 0.45)) + log_gain)
        haze = random.uniform(0, 0.1) * self._smooth_noise(1, knots=8)[0].clamp(min=0)
        grain = random.uniform(0, 0.12) * self._smooth_noise(1, knots=self._side // 2)[0]
        return ((image + haze) * (1 + grain) + random.normal(0, 0.03)).clamp(0, 1)

    def _clicks(self, case: WorkingCase, centre: np.ndarray) -> Clicks | None:
        """Half of the time none; else an imprecise centre, and mostly the case's own direction."""
        random, own = self._random, case.sequence.clicks
        if random.random() < 0.5:
            return None
        clicked = centre + random.normal(0, _CLICK_ERROR_PX, 2)
        if not (own and own.toward) or random.random() < 0.1:
            return Clicks(tuple(clicked))
        turn = _rotation(random.normal(0, _DIRECTION_ERROR_RAD))
        return Clicks(tuple(clicked), tuple(clicked + turn @ np.subtract(own.toward, own.centre)))

    def _smooth_noise(self, count: int, knots: int) -> torch.Tensor:
        values = self._random.standard_normal((1, count, knots, knots), np.float32)
        return functional.interpolate(
            torch.from_numpy(values), self._side, mode="bilinear", align_corners=True
        )[0]
