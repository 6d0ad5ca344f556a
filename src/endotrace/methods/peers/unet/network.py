"""The network and its inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from endotrace.data.sequence import Clicks

_LEVELS = 4
_STRIDE = 2**_LEVELS
_CLICK_RADIUS_PX = 16


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then come in one order, so the core count cannot change a result."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2, mode="bilinear")


class UNet(nn.Module):
    """Four levels, the finest at half resolution: contours are smooth, and it saves most of
    the time. Gives logits of the background and of each structure."""

    def __init__(self, width: int, structure_count: int) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(_LEVELS)]
        self.first = nn.Sequential(_layer(3, width, size=4, stride=2), _layer(width, width))
        self.down = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), _layer(fine, coarse), _layer(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        rising = list(pairwise(reversed(widths)))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in rising)
        self.up = nn.ModuleList(
            nn.Sequential(_layer(2 * fine, fine), _layer(fine, fine)) for _, fine in rising
        )
        self.last = nn.Conv2d(width, structure_count + 1, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        levels = [self.first(inputs.contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            levels.append(down(levels[-1]))
        maps = levels.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            maps = up(torch.cat([levels.pop(), _doubled(narrow(maps))], dim=1))
        return _doubled(self.last(maps).contiguous())


def pixel_positions(rows: int, columns: int) -> torch.Tensor:
    """(row, column, 2): each pixel's own row and column."""
    return torch.from_numpy(np.moveaxis(np.indices((rows, columns), np.float32), 0, -1).copy())


def inputs_of(image: torch.Tensor, positions: torch.Tensor, clicks: Clicks | None) -> torch.Tensor:
    """Three channels: the 0..1 image, a bump at the centre click, and its slope toward the other.

    `positions` says where in the clicked image each pixel lies. A missing click leaves zeros.
    """
    inputs = torch.zeros(3, *image.shape)
    inputs[0] = 4 * image - 1
    if clicks:
        offsets = (positions - torch.tensor(clicks.centre).float()) / _CLICK_RADIUS_PX
        squared = offsets[..., 0] ** 2 + offsets[..., 1] ** 2
        inputs[1] = 2 * torch.exp(-squared.clamp(max=60) / 2)
        if clicks.toward:
            direction = torch.tensor(np.subtract(clicks.toward, clicks.centre)).float()
            inputs[2] = inputs[1] * (offsets @ functional.normalize(direction, dim=0))
    return inputs


def logits_of(
    network: UNet, weights: dict[str, np.ndarray], frames: np.ndarray, clicks: Clicks | None
) -> np.ndarray:
    """(class, frame, row, column) for whole frames of any size, on 0..255."""
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    network.eval()
    rows, columns = frames.shape[1:]
    padded = np.pad(frames / 255, [(0, 0), (0, -rows % _STRIDE), (0, -columns % _STRIDE)])
    positions = pixel_positions(*padded.shape[1:])
    with one_thread(), torch.inference_mode():
        inputs = (inputs_of(image, positions, clicks) for image in torch.from_numpy(padded))
        logits = [network(frame[None])[0, :, :rows, :columns].numpy() for frame in inputs]
    return np.stack(logits, axis=1)
