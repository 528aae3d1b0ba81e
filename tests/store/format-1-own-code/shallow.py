import math

from torch import nn

from bench import Architecture


class Shallow(Architecture):
    def down(self, outputs, norm):
        return [nn.Flatten(), nn.Linear(math.prod(self.shape), outputs)]

    def up(self, inputs, norm):
        return [nn.Linear(inputs, math.prod(self.shape)), nn.Tanh(), nn.Unflatten(1, self.shape)]
