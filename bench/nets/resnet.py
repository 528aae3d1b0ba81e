"""The residual networks of SNGAN (Miyato et al., arXiv:1802.05957), with their CIFAR-10 widths at every size."""

from torch import Tensor, nn

from bench.nets.architecture import Architecture
from bench.nets.conditioning import Labelled, TakesLabels, with_class_norms
from bench.nets.layers import Norm, ToMaps, conv, halvings, normalisation
from bench.ops.linear import Linear


class Residual(nn.Module):
    def __init__(self, body: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*body), nn.Sequential(*shortcut)

    def forward(self, maps: Tensor) -> Tensor:
        return self.body(maps) + self.shortcut(maps)


class ClassResidual(TakesLabels):
    """A block with conditional batch norm."""

    def __init__(self, block: Residual, classes: int) -> None:
        super().__init__()
        self.body, self.shortcut = Labelled(*with_class_norms(block.body, classes)), block.shortcut

    def forward(self, maps: Tensor, labels: Tensor) -> Tensor:
        return self.body(maps, labels=labels) + self.shortcut(maps)


class SumOverPixels(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.sum((2, 3))


def _activation(channels: int, norm: Norm) -> list[nn.Module]:
    return [*normalisation(norm, channels), nn.ReLU()]


def _two_convolutions(inputs: int, channels: int, norm: Norm) -> list[nn.Module]:
    return [*conv(inputs, channels, norm, kernel=3, stride=1), nn.ReLU(), nn.Conv2d(channels, channels, 3, padding=1)]


class ResNet(Architecture):
    """D has `width` channels and G twice as many. A shortcut's 1x1 convolution runs on the coarser side."""

    default_width = 128
    g_norm = "batch"

    @property
    def _blocks(self) -> int:
        return halvings(self.shape[-1], smallest=4)

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        width, layers = self.width, list[nn.Module]()
        for block in range(max(self._blocks - 1, 1)):
            inputs, before = (width, _activation(width, norm)) if block else (self.shape[0], [])
            body = [*before, *_two_convolutions(inputs, width, norm), nn.AvgPool2d(2)]
            layers.append(Residual(body, [nn.AvgPool2d(2), nn.Conv2d(inputs, width, 1)]))
        layers += [Residual([*_activation(width, norm), *_two_convolutions(width, width, norm)], []) for _ in range(2)]
        return [*layers, nn.ReLU(), SumOverPixels(), Linear(width, outputs)]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        width, base = 2 * self.width, self.shape[-1] >> self._blocks
        layers: list[nn.Module] = [Linear(inputs, width * base**2), ToMaps(width, base)]
        for _ in range(self._blocks):
            body = [*_activation(width, norm), nn.Upsample(scale_factor=2), *_two_convolutions(width, width, norm)]
            layers.append(Residual(body, [nn.Conv2d(width, width, 1), nn.Upsample(scale_factor=2)]))
        return [*layers, *_activation(width, norm), nn.Conv2d(width, self.shape[0], 3, padding=1)]

    def _labelled_up(self) -> list[nn.Module]:
        """As published, the label enters only through the blocks' batch norms. The last one, after them, is plain."""
        if self.conditioning == "concat" or self.g_norm != "batch":
            return super()._labelled_up()
        layers = self.up(self.latent, self.g_norm)
        return [ClassResidual(layer, self.classes) if isinstance(layer, Residual) else layer for layer in layers]
