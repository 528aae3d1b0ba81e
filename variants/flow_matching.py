"""Flow matching on straight paths (Lipman et al., arXiv:2210.02747), as a reference that is no GAN.

G is a velocity field, learnt on the lines from noise at t = 0 to real samples at t = 1, and integrated to sample.
"""

from typing import Annotated, Literal

from torch import Tensor, nn

from bench import Architecture, Batch, Loss, Networks, Phase, Variant
from bench.settings import ANY_CASE, Average, Count, Schedule

from ._slopes import uniform_per_sample


class FlowMatching(Variant):
    revision = 1
    defaults = {
        "lr": Schedule(3e-5, 3e-4, 5_000),
        "betas": (0.9, 0.999),
        "max_grad_norm": 1.0,
        "ema": Average(decay=0.9999),
    }
    point_defaults = {"lr": 1e-2}
    default_architecture = "unet"
    rate_exponent = 0.5
    paper = {"lr": Schedule(0, 2e-4, 640_000), "max_grad_norm": 1.0, "solver": "midpoint", "solver_steps": 100}
    paper_on_points = {"lr": 1e-2, "ema": 0.0, "solver": "midpoint", "solver_steps": 8}

    solver: Annotated[Literal["euler", "midpoint"], ANY_CASE] = "euler"
    solver_steps: Count = 50

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(architecture.denoiser())

    def noise_shape(self, architecture: Architecture) -> tuple[int, ...]:
        return architecture.shape

    def phases(self, d_steps: int) -> list[Phase]:
        return [Phase(self.g_loss, ("g",), fakes=False)]

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        time = uniform_per_sample(batch.real)
        velocity = nets.g(batch.z.lerp(batch.real, time), time.flatten())
        return Loss((velocity - (batch.real - batch.z)).square().mean())

    def sample(self, g: nn.Module, z: Tensor) -> Tensor:
        size = 1 / self.solver_steps
        for step in range(self.solver_steps):
            time = z.new_full((z.shape[0],), step * size)
            velocity = g(z, time)
            if self.solver == "midpoint":
                velocity = g(z + size / 2 * velocity, time + size / 2)
            z = z + size * velocity
        return z

    def evaluations(self) -> int:
        return self.solver_steps * (2 if self.solver == "midpoint" else 1)
