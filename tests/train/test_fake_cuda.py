import pytest
from fake_cuda import CUDA, DeviceFault, fake_cuda
from support import variant_file
from training_paths import DECAY, PATHS, TrainingPath


def train(path):
    """A cycle of every phase, after the one with which the trainer warms up."""
    with fake_cuda() as rules:
        trainer = path.trainer(CUDA)
        trainer.steps = [rules.watching(step) for step in trainer.steps]
        ticks = trainer.try_cycles(1)
        tensors = [*trainer.tensors().values(), *(update.values for tick in ticks for update in tick)]
        assert {tensor.device for tensor in tensors} == {CUDA}
        assert rules.operations > 0


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_a_step_stays_on_the_device(path):
    train(path)


def test_the_branches_for_a_gpu_are_taken():
    with fake_cuda():
        group = TrainingPath("nsgan", DECAY).trainer(CUDA).optimizers["g"].param_groups[0]
        assert (group["capturable"], group["fused"], group["lr"].is_cuda) == (True, True, True)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("batch.fake + torch.zeros(batch.fake.shape)", "a tensor on the CPU"),
        ("batch.fake * torch.rand(())", "a tensor on the CPU"),
        ("batch.fake + torch.randn(batch.fake.shape).to(batch.fake.device)", "a tensor on the CPU"),
        ("batch.fake * torch.tensor([2.0], device=batch.fake.device)", "a tensor on the CPU"),
        ("batch.fake * self.forgotten", "a tensor on the CPU"),
        ("batch.fake.mean().item()", "a read to the host"),
        ("batch.fake.cpu()", "a read to the host"),
        ("batch.fake.is_cuda and bool(batch.fake.isnan().any())", "a read to the host"),
    ],
)
def test_a_planted_fault_is_found(line, fault):
    body = f"""
        forgotten = torch.ones(())
        def g_loss(self, nets, batch):
            {line}
            return super().g_loss(nets, batch)"""
    with pytest.raises(DeviceFault, match=fault):
        train(TrainingPath(str(variant_file("planted.py", body).resolve())))
