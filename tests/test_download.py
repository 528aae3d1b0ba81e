import hashlib
import threading
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from bench import InputError, download
from bench.download import Remote

CONTENT = np.random.default_rng(0).bytes(2_000_000)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(download, "RETRIES", 1)
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)


@pytest.fixture
def remote(server, monkeypatch):
    """Its only host is the one at `server.faults["bad"]`."""
    monkeypatch.delenv("BENCH_MIRROR")
    return server.publish(Remote("file", (f"{server.url}/bad/file",), "", 0), CONTENT)


def begin(request, start=0, length=len(CONTENT)):  # noqa: B008
    request.send_response(206 if start else 200)
    if start:
        request.send_header("Content-Range", f"bytes {start}-{length - 1}/{length}")
    request.send_header("Content-Length", str(length - start))
    request.end_headers()


def offset(request):
    return int(request.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))


def whole(request):
    begin(request)
    with suppress(OSError):
        request.wfile.write(CONTENT)


def cut(request):
    begin(request)
    request.wfile.write(CONTENT[:1_200_000])


def cut_at_once(request):
    begin(request)


def page(request):
    begin(request, length=5)
    request.wfile.write(b"Quota")


def stall(request):
    begin(request)
    request.rfile.read()


def trickle(request):
    """Steady enough for any limit on one wait, and over after a minute."""
    begin(request)
    with suppress(OSError):
        for byte in CONTENT[:3000]:
            request.wfile.write(bytes([byte]))
            threading.Event().wait(0.02)


def in_turn(*handlers):
    waiting = list(handlers)
    return lambda request: waiting.pop(0)(request)


def kept(remote):
    return [path.name for path in remote.path.parent.iterdir() if path.suffix != ".lock"]


def test_a_broken_download_goes_on_where_it_ended(server, remote):
    offsets = []

    def rest(request):
        offsets.append(offset(request))
        begin(request, offsets[-1])
        request.wfile.write(CONTENT[offsets[-1] :])

    server.faults["bad"] = in_turn(cut, rest)
    assert remote.fetch().read_bytes() == CONTENT
    assert 1_000_000 < offsets[0] <= 1_200_000
    assert kept(remote) == ["file"]


@pytest.mark.parametrize(
    "handlers",
    [
        pytest.param([cut, whole, whole], id="cannot resume"),
        pytest.param([lambda request: request.send_error(503), whole], id="busy"),
        pytest.param([lambda request: None, whole], id="hangs up"),
    ],
)
def test_a_passing_fault_is_tried_again(handlers, server, remote):
    server.faults["bad"] = in_turn(*handlers)
    assert remote.fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "limit", "cause", "requests"),
    [
        (page, None, "wrong checksum", 1),
        (lambda request: request.send_error(404), None, "HTTP 404", 1),
        (lambda request: request.send_error(503), None, "HTTP 503", 3),
        (cut_at_once, None, "ChunkedEncodingError", 2),
        (cut, None, "broke off", 6),
        (stall, "TIMEOUT_SECONDS", "ConnectionError|ReadTimeout", 2),
        (trickle, "PATIENCE_SECONDS", "too slow", 1),
    ],
)
def test_a_bad_host_gives_way_to_the_next_and_then_to_advice(
    fault, limit, cause, requests, server, remote, monkeypatch
):
    monkeypatch.setattr("random.uniform", lambda low, high: 0)
    if limit:
        monkeypatch.setattr(download, limit, 1.0)
    server.faults["bad"] = fault
    with pytest.raises(InputError, match=f"bad/file: ({cause}).*by hand at .*downloads/file"):
        remote.fetch()
    assert (kept(remote), len(server.requests)) == ([], requests)
    assert replace(remote, urls=(*remote.urls, f"{server.url}/file")).fetch().read_bytes() == CONTENT


def test_the_pieces_of_a_killed_command_are_neither_used_nor_kept(server, remote):
    (pieces := remote.path.with_name(".file.pieces")).mkdir(parents=True)
    (pieces / "whole12345678.gdown.part").write_bytes(b"other")
    server.faults["bad"] = whole
    assert remote.fetch().read_bytes() == CONTENT
    assert kept(remote) == ["file"]


def test_a_file_in_the_cache_is_checked_at_each_use(empty_cache):
    remote = Remote("file", ("unused",), "git:" + hashlib.sha1(b"blob 4\0data").hexdigest(), 4)
    remote.path.parent.mkdir(parents=True)
    remote.path.write_bytes(b"data")
    assert remote.fetch() == remote.path
    for damaged in (b"dat", b"date"):
        remote.path.write_bytes(damaged)
        with pytest.raises(InputError, match="downloads/file: truncated or not the published file"):
            remote.fetch()
