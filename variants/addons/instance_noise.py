"""Instance noise, by Sønderby et al. (arXiv:1610.04490): D sees all samples with fresh Gaussian noise, which fades."""

import torch
from torch import Tensor

from bench import AddOn, Schedule
from bench.settings import Scheduled


class InstanceNoise(AddOn):
    revision = 1

    sigma: Scheduled = Schedule(0.1, 0, 500_000)

    def augment(self, images: Tensor) -> Tensor:
        return images + self.sigma * torch.randn_like(images)
