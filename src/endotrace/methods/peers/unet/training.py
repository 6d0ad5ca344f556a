"""Training the network: AdamW with a one-cycle schedule, on Dice plus cross-entropy."""

import numpy as np
import torch

from endotrace.data.working import WorkingCase
from endotrace.methods.peers.unet.augmentation import Augmenter
from endotrace.methods.peers.unet.network import UNet, one_thread
from endotrace.settings.peers import UNetSettings


def trained_weights(
    cases: list[WorkingCase], settings: UNetSettings, seed: int
) -> dict[str, np.ndarray]:
    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = UNet(settings.width, len(cases[0].masks))
        augmenter = Augmenter(cases, settings.crop_px, seed)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, settings.learning_rate, total_steps=settings.steps, pct_start=0.15
        )
        for _ in range(settings.steps):
            examples = [augmenter.example() for _ in range(settings.batch_size)]
            inputs, targets = map(torch.stack, zip(*examples, strict=True))
            optimiser.zero_grad()
            _loss(network(inputs), targets).backward()
            optimiser.step()
            schedule.step()
    return {name: np.array(tensor.numpy()) for name, tensor in network.state_dict().items()}


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Dice is taken over the whole batch, since a crop may hold no structure."""
    log_probabilities = logits.log_softmax(dim=1)
    cross_entropy = -(targets * log_probabilities).sum(dim=1).mean()
    found, wanted = log_probabilities[:, 1:].exp(), targets[:, 1:]
    pixels = (0, 2, 3)
    dice = (2 * (found * wanted).sum(pixels) + 1) / (found.sum(pixels) + wanted.sum(pixels) + 1)
    return cross_entropy + 1 - dice.mean()
