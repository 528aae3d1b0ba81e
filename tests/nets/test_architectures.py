import pytest
import torch

from bench.nets import ARCHITECTURES


def parameters(network):
    return sum(weight.numel() for weight in network.parameters())


@pytest.mark.parametrize(("side", "channels"), [(28, 1), (32, 3), (64, 1), (128, 3)])
@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if name != "unet"])
def test_each_network_fits_each_size(name, side, channels):
    architecture = ARCHITECTURES[name]["images"]((channels, side, side), latent=5, width=2, d_norm="batch")
    fake = architecture.generator()(torch.randn(3, 5))
    assert fake.shape == architecture.autoencoder(4)(fake).shape == (3, channels, side, side)
    assert architecture.critic()(fake).shape == (3,)


@pytest.mark.parametrize(
    ("side", "counts"), [(32, (489_539, 2_310_979)), (64, (563_395, 4_011_651)), (128, (637_251, 6_597_251))]
)
def test_began_has_the_parameter_counts_of_the_reference_networks(side, counts):
    architecture = ARCHITECTURES["began"]["images"]((3, side, side), latent=64, width=64, d_norm="none")
    assert (parameters(architecture.generator()), parameters(architecture.autoencoder(64))) == counts


def test_the_mlp_has_the_documented_layers():
    architecture = ARCHITECTURES["mlp"]["images"]((1, 28, 28), latent=64, width=256, d_norm="none")
    sizes = [
        [m.out_features for m in net.modules() if hasattr(m, "out_features")]
        for net in (architecture.generator(), architecture.critic())
    ]
    assert sizes == [[256, 512, 1024, 784], [512, 256, 1]]


def test_spectral_norm_bounds_every_layer_of_the_critic():
    torch.manual_seed(0)
    critic = ARCHITECTURES["dcgan"]["images"]((1, 28, 28), latent=5, width=4, d_norm="spectral").critic()
    norms = [
        torch.linalg.matrix_norm(m.weight.flatten(1), 2).item()
        for m in critic.modules()
        if hasattr(m, "weight") and torch.is_tensor(m.weight)
    ]
    assert norms == pytest.approx([1] * 4, abs=0.1)
