"""The tests of `make gpu`. They skip without a GPU, unless `--device` names one, or the CPU for a rehearsal."""

import pytest
import torch


@pytest.fixture
def device(request):
    return torch.device("cpu" if request.config.getoption("device") == "cpu" else "cuda:0")


@pytest.fixture
def devices(device):
    """As `--devices` names it."""
    return "cpu" if device.type == "cpu" else "0"
