"""What an architecture provides, and the networks that are put together from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from bench.errors import Refused
from bench.nets.conditioning import (
    Conditioning,
    JoinLabel,
    Projection,
    in_a_row,
    with_class_norms,
)
from bench.nets.layers import WEIGHTED, Norm, leaky
from bench.ops.linear import Linear

RESHAPING = "View", "UnsafeView", "Reshape", "Permute", "Transpose", "Squeeze", "Unsqueeze", "Clone", "PixelShuffle"
"""How the names of autograd's nodes begin for operations that move values and change none."""
FEATURES = 128
"""The size of the feature vector of an encoder that does not end in a linear layer."""


class Unsupported(Refused):
    """An architecture lacks a method that a variant needs."""


class Autoencoder(nn.Module):
    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    def forward(self, samples: Tensor) -> Tensor:
        return self.decoder(self.encoder(samples))


@dataclass(frozen=True)
class Architecture:
    """A family of networks for one sample shape. Subclasses give the two halves: `down` and `up`.

    Annotated class attributes with a value are its own settings, as those of a variant are.
    """

    shape: tuple[int, ...]
    latent: int
    width: int
    d_norm: Norm
    classes: int = field(default=0, kw_only=True)
    conditioning: Conditioning = field(default="none", kw_only=True)
    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True, hash=False)
    """Values for its own settings, which become attributes."""

    revision: ClassVar[int] = 1
    """As that of a variant."""
    takes: ClassVar[Literal["images", "points"]] = "images"
    default_width: ClassVar[int] = 64
    default_latent: ClassVar[int | None] = None
    """The noise's size, if the networks were published with one."""
    default_d_norm: ClassVar[Norm] = "none"
    g_norm: ClassVar[Norm] = "none"
    bounded: ClassVar[bool] = True
    """Whether the generator ends in tanh."""
    init_std: ClassVar[float | None] = None
    """Deviation of the normal initial weights; None keeps PyTorch's initialisation."""

    def __post_init__(self) -> None:
        for name, value in self.options.items():
            object.__setattr__(self, name, value)

    @classmethod
    def objection(cls, shape: tuple[int, ...]) -> str | None:
        """Why samples of this shape do not fit, if they do not."""
        if shape[-1] % 4 or shape[-1] < 8:
            return f"needs a side that is a multiple of 4, not {shape[-1]}; set the data set's size: 28, 32, 64 or 128"
        return None

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        """Layers from a sample to `outputs` values, with a linear output."""
        raise self._lacks("`down`, from which critics and encoders are built (a whole network comes from `critic`)")

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        """Layers from `inputs` values to a sample, with a linear output."""
        raise self._lacks("`up`, from which generators and decoders are built (a whole one comes from `generator`)")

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
        layers = self.up(self.latent, self.g_norm) if self.conditioning == "none" else self._labelled_up()
        return self._network([*layers, *output], self.g_norm)

    def encoder(self, outputs: int) -> nn.Module:
        if self.conditioning == "projection":
            trunk, size = self.trunk()
            return in_a_row(trunk, self.head(size, outputs))
        return self._network(self._down(outputs), self.d_norm)

    def critic(self) -> nn.Module:
        """One raw score per sample, of shape (n,)."""
        return in_a_row(self.encoder(1), nn.Flatten(0))

    def autoencoder(self, code: int) -> Autoencoder:
        return Autoencoder(self.encoder(code), self._network(self.up(code, self.d_norm), self.d_norm))

    def denoiser(self) -> nn.Module:
        """A network from samples, and a time in [0, 1] for each, to values of the samples' shape."""
        raise self._lacks("`denoiser`, which `unet` and `mlp` have")

    def trunk(self) -> tuple[nn.Module, int]:
        """The critic up to its last feature vector, and that vector's size."""
        if type(self).down is not Architecture.down:
            *layers, last = self._down(1)
            if isinstance(last, nn.Linear):
                return self._network(layers, self.d_norm), last.in_features
        unprojected = replace(self, conditioning="generator") if self.conditioning == "projection" else self
        return in_a_row(unprojected.encoder(FEATURES), leaky()), FEATURES

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> nn.Module:
        """A layer on the trunk's features, initialised and normalised as the critic's layers are."""
        return self._prepared(Linear(inputs, outputs, bias=bias), self.d_norm)

    def head(self, inputs: int, outputs: int) -> nn.Module:
        """As `linear`, but it takes the label under `conditioning: projection`."""
        if self.conditioning != "projection":
            return self.linear(inputs, outputs)
        return Projection(
            self.linear(inputs, outputs), self.linear(inputs, self.classes * outputs, False), self.classes
        )

    @property
    def _given_classes(self) -> int:
        """How many classes the generator is told apart."""
        return 0 if self.conditioning == "none" else self.classes

    def _lacks(self, method: str) -> Unsupported:
        return Unsupported(f"the architecture {type(self).__name__} has no {method}")

    def _down(self, outputs: int) -> list[nn.Module]:
        return self._labelled_down(outputs) if self.conditioning == "concat" else self.down(outputs, self.d_norm)

    def _labelled_down(self, outputs: int) -> list[nn.Module]:
        joined = replace(self, shape=(self.shape[0] + self.classes, *self.shape[1:]))
        return [JoinLabel(self.classes), *joined.down(outputs, self.d_norm)]

    def _labelled_up(self) -> list[nn.Module]:
        """The label joins the noise. Except under `concat` it also sets the batch norms; they alone are slow."""
        layers = self.up(self.latent + self.classes, self.g_norm)
        layers = layers if self.conditioning == "concat" else with_class_norms(layers, self.classes)
        return [JoinLabel(self.classes), *layers]

    def _network(self, layers: list[nn.Module], norm: Norm) -> nn.Module:
        return self._prepared(in_a_row(*layers), norm)

    def _prepared(self, network: nn.Module, norm: Norm) -> nn.Module:
        for layer in [module for module in network.modules() if isinstance(module, WEIGHTED)]:
            self._initialise(layer)
            if norm == "spectral":
                spectral_norm(layer)
        return network

    def _initialise(self, layer: nn.Linear | nn.Conv2d | nn.ConvTranspose2d) -> None:
        if self.init_std is not None:
            nn.init.normal_(layer.weight, std=self.init_std)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
