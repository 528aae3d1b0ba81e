"""The gradient penalty of Gulrajani et al. (arXiv:1704.00028): λ E(‖∇D‖ − 1)² between real and fake samples."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from bench import AddOn, Batch, Loss, Networks, Variant
from bench.plugins.addon import scores_of
from bench.settings import Count, Scheduled

from .._slopes import between, unit_slope_penalty


class GradientPenalty(AddOn):
    revision = 1
    point_defaults = {"weight": 0.1}

    weight: Scheduled = 10.0
    interval: Count = 1

    def d_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss:
        penalty = unit_slope_penalty(partial(scores_of, variant, nets, batch), between(batch))
        return Loss(self.weight * penalty, unweighted=penalty)
