import functools
import http.server
import os
import threading
from dataclasses import replace

import pytest
import torch
from hypothesis import HealthCheck, settings
from outcomes import LineForEachTest
from support import in_process_backend

from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.download import Remote
from bench.files import file_sha256
from bench.metrics.features import weights
from bench.metrics.features.inception import inception_v3

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--device", choices=["cuda", "cpu"], help="Run tests/gpu there, with a line for each test.")


def pytest_configure(config):
    if config.getoption("device"):
        config.pluginmanager.register(LineForEachTest(hasattr(config, "workerinput")))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not item.config.getoption("device") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """No test touches the user's cache, or the network: the mirror is a path that no client can fetch."""
    os.environ["BENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["BENCH_MIRROR"] = "offline://none"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / ".cache"))
    return tmp_path / ".cache"


@pytest.fixture
def in_process(monkeypatch):
    """Runs jobs here and not in workers, which saves seconds of start-up per command, and keeps to one core."""
    monkeypatch.setattr("bench.schedule.slots.cpu_count", lambda: 1)
    monkeypatch.setattr("bench.schedule.dispatch.run_local", in_process_backend)


class Server:
    """Serves a folder on loopback. `faults` maps a path's first part to a handler that misbehaves."""

    def __init__(self, folder):
        self.folder, self.faults, self.requests = folder, {}, []
        server = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self):
                server.requests.append(self.path)
                fault = server.faults.get(self.path.split("/")[1])
                fault(self) if fault else super().do_GET()

            def log_message(self, *arguments):
                pass

        self.http = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, remote: Remote, content: bytes) -> Remote:
        """Serve `content` under the remote's name; returns the remote with the matching checksum."""
        path = self.folder / remote.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return replace(remote, checksum=f"sha256:{file_sha256(path)}", size=len(content))


@pytest.fixture
def server(tmp_path, monkeypatch, empty_cache):
    (tmp_path / ".served").mkdir()
    server = Server(tmp_path / ".served")
    monkeypatch.setenv("BENCH_MIRROR", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.http.shutdown()
    server.http.server_close()


@pytest.fixture(scope="session")
def stand_in_weights(tmp_path_factory):
    """Random weights in the form of the standard file, with batch norms that are far from the identity."""
    torch.manual_seed(0)
    network = inception_v3(for_fid=True, classes=1008)
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
        if isinstance(module, torch.nn.BatchNorm2d):
            for tensor in (module.weight, module.running_var):
                torch.nn.init.uniform_(tensor, 0.8, 1.2)
            for tensor in (module.bias, module.running_mean):
                torch.nn.init.normal_(tensor, std=0.1)
    path = tmp_path_factory.mktemp("weights") / "stand-in.pth"
    torch.save({name: value for name, value in network.state_dict().items() if "num_batches" not in name}, path)
    return path


@pytest.fixture
def served_inception(server, stand_in_weights, monkeypatch):
    """The standard `inception` path, download included, with the stand-in weights."""
    remote = server.publish(weights.PUBLISHED["inception"], stand_in_weights.read_bytes())
    monkeypatch.setitem(weights.PUBLISHED, "inception", remote)
    return remote


@pytest.fixture(scope="session")
def classifier_weights(shared_cache):
    return weights.obtain("classifier", None, prepare(DataSpec(name="fashion-mini"))).path
