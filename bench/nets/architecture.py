"""What an architecture provides, and the networks that are put together from it."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from bench.errors import Refused
from bench.nets.layers import WEIGHTED, Norm

RESHAPING = "View", "UnsafeView", "Reshape", "Permute", "Transpose", "Squeeze", "Unsqueeze", "Clone", "PixelShuffle"
"""How the names of autograd's nodes begin for operations that move values and change none."""


class Autoencoder(nn.Module):
    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    def forward(self, samples: Tensor) -> Tensor:
        return self.decoder(self.encoder(samples))


@dataclass(frozen=True)
class Architecture:
    """A family of networks for one sample shape. Subclasses give the two halves: `down` and `up`."""

    shape: tuple[int, ...]
    latent: int
    width: int
    d_norm: Norm

    revision: ClassVar[int] = 1
    """As that of a variant."""
    takes: ClassVar[Literal["images", "points"]] = "images"
    default_width: ClassVar[int] = 64
    default_d_norm: ClassVar[Norm] = "none"
    g_norm: ClassVar[Norm] = "none"
    bounded: ClassVar[bool] = True
    """Whether the generator ends in tanh."""
    init_std: ClassVar[float | None] = None
    """Deviation of the normal initial weights; None keeps PyTorch's initialisation."""

    @classmethod
    def objection(cls, shape: tuple[int, ...]) -> str | None:
        """Why samples of this shape do not fit, if they do not."""
        if shape[-1] % 4 or shape[-1] < 8:
            return f"needs a side that is a multiple of 4, not {shape[-1]}; set the data set's size: 28, 32, 64 or 128"
        return None

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        """Layers from a sample to `outputs` values, with a linear output."""
        raise NotImplementedError

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        """Layers from `inputs` values to a sample, with a linear output."""
        raise NotImplementedError

    def ends_in_tanh(self) -> bool:
        """Whether `up` brings its own, in whatever form. It is read off the graph of a trial pass."""
        if type(self).up.__module__.startswith("bench."):
            return False
        with torch.random.fork_rng([]), torch.enable_grad():
            network = nn.Sequential(*self.up(self.latent, self.g_norm)).eval()
            node = getattr(network(torch.zeros(2, self.latent, requires_grad=True)), "grad_fn", None)
        while node and node.name().startswith(RESHAPING):
            node = node.next_functions[0][0]
        if node and node.name().startswith("Sigmoid"):
            raise Refused(f"`up` of {type(self).__name__} ends in a sigmoid, and images are in [-1, 1]; remove it")
        return bool(node and node.name().startswith("Tanh"))

    def generator(self) -> nn.Module:
        output = [nn.Tanh()] if self.bounded and not self.ends_in_tanh() else []
        return self._network([*self.up(self.latent, self.g_norm), *output], self.g_norm)

    def encoder(self, outputs: int) -> nn.Module:
        return self._network(self.down(outputs, self.d_norm), self.d_norm)

    def critic(self) -> nn.Module:
        """One raw score per sample, of shape (n,)."""
        return nn.Sequential(self.encoder(1), nn.Flatten(0))

    def autoencoder(self, code: int) -> Autoencoder:
        return Autoencoder(self.encoder(code), self._network(self.up(code, self.d_norm), self.d_norm))

    def _network(self, layers: list[nn.Module], norm: Norm) -> nn.Module:
        network = nn.Sequential(*layers)
        for layer in [module for module in network.modules() if isinstance(module, WEIGHTED)]:
            if self.init_std is not None:
                nn.init.normal_(layer.weight, std=self.init_std)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
            if norm == "spectral":
                spectral_norm(layer)
        return network
