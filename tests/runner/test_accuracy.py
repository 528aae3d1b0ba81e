"""Discriminator accuracy judges the networks as they train."""

import numpy as np
import pytest
from support import same_tensors, trainer
from torch import nn

from bench.data.dataset import Subset
from bench.runner.evaluator import discriminator_accuracy


class ByBatch(nn.BatchNorm1d):
    """Tells real points from fake ones by their skew within the batch. Its running mean is far off."""

    def __init__(self):
        super().__init__(2)
        self.running_mean.fill_(100)
        self.sizes = set()

    def forward(self, points):
        self.sizes.add(len(points))
        return super().forward(points)[:, 0].pow(3).mean().expand(len(points))


class Skewed(nn.Module):
    def forward(self, z):
        return -(2 * z[:, :2]).exp() if self.training else z[:, :2].exp()


@pytest.mark.parametrize("count", [40, 64, 300])
def test_batch_norm_is_judged_on_batches_of_the_runs_size_and_is_left_as_it_was(count):
    run = trainer("nsgan", "mlp", (2,), count=64, batch_size=64)
    run.nets.g, run.nets.d = Skewed(), ByBatch()
    before = {name: tensor.clone() for name, tensor in run.nets.state_dict().items()}
    real = np.random.default_rng(0).lognormal(sigma=2, size=(count, 2)).astype(np.float32)
    accuracy = discriminator_accuracy(run, Subset(real, np.arange(count)))
    assert (accuracy.d_accuracy, accuracy.d_auc, run.nets.d.sizes) == (1, 1, {64})
    assert same_tensors(run.nets.state_dict(), before)


def test_each_held_out_sample_counts_once():
    run = trainer("nsgan", "mlp", (2,), count=64, batch_size=64)
    run.nets.d = nn.Sequential(nn.Linear(2, 1, bias=False), nn.Flatten(0))
    nn.init.ones_(run.nets.d[0].weight)
    real = np.where(np.arange(100)[:, None] < 10, -1, 1).repeat(2, 1).astype(np.float32)
    assert discriminator_accuracy(run, Subset(real, np.arange(100))).d_accuracy_real == 0.9
