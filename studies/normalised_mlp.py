"""The networks for points with batch norm in the generator, whose samples then start spread out and not in one spot."""

from bench.nets.mlp import PointMLP


class NormalisedMLP(PointMLP):
    g_norm = "batch"
