"""`model pull`, from a mirror on loopback."""

import hashlib
import json
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.files import cache_folder, find_model

hub = pytest.importorskip("memoryd.embedding.model.hub")

NAME = "someone/tiny"
FILES = {"model.onnx": bytes(range(256)) * 40, "tokenizer.json": b"{}"}


class Mirror:
    """Serves FILES as the hub does, and offers each of them through Xet too."""

    def __init__(self):
        self.requests = []
        self.damaged = False
        self.is_gated = False

    def answer(self, request, _):
        self.requests.append(request)
        if request.path.startswith("/api/models/"):
            info = {"id": NAME, "sha": "a" * 40, "siblings": [{"rfilename": name} for name in FILES]}
            return 200, {}, json.dumps(info).encode()
        if self.is_gated:
            return 401, {}, b""
        data = FILES[request.path.rpartition("/")[2]]
        headers = {
            "ETag": hashlib.sha256(data).hexdigest(),
            "X-Repo-Commit": "a" * 40,
            "X-Xet-Hash": "b" * 64,
        }
        headers["X-Xet-Refresh-Route"] = f"http://{request.headers['Host']}/xet"
        if self.damaged:
            data = data[::-1]
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        if start >= len(data):
            return 416, {}, b""
        if start:
            return 206, {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}, data[start:]
        return 200, headers, data

    def ranges(self):
        return [r.headers["Range"] for r in self.requests if r.command == "GET" and r.path.endswith(".onnx")]


@pytest.fixture
def mirror(serve_http, monkeypatch):
    mirror = Mirror()
    mirror.url = serve_http(mirror.answer)
    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setattr(hub.hub.constants, "ENDPOINT", mirror.url)
    template = mirror.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(hub.hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(hub.hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub.hub.constants, "HF_HUB_DISABLE_XET", False)
    hub.hub.close_session()  # It remembers the proxy variables.
    return mirror


def test_a_mirror_serves_every_byte_and_gets_no_token(mirror):
    assert hub.fetch(NAME, print)
    find_model(NAME).verify()
    assert mirror.ranges() == [None]
    assert not [r.path for r in mirror.requests if "xet" in r.path or "Authorization" in r.headers]


def test_a_second_pull_writes_nothing_so_the_cache_may_be_read_only(mirror):
    hub.fetch(NAME, print)
    lock = Path(cache_folder(NAME) + ".lock")
    lock.unlink()
    assert not hub.fetch(NAME, print)
    assert not lock.exists()


def test_the_hub_itself_gets_the_token(mirror, monkeypatch):
    monkeypatch.setattr(hub, "_HUB", mirror.url)
    hub.fetch(NAME, print)
    assert {request.headers["Authorization"] for request in mirror.requests} == {"Bearer made-up"}


@pytest.mark.parametrize(
    ("left", "ranges"),
    [
        (FILES["model.onnx"][:1000], ["bytes=1000-"]),
        (FILES["model.onnx"], []),
        (b"other", ["bytes=5-", None]),
        (b"x" * 20_000, ["bytes=20000-", None]),
    ],
    ids=["a part", "all", "another revision", "too much"],
)
def test_a_pull_goes_on_from_what_the_last_one_left(mirror, left, ranges):
    partial = Path(cache_folder(NAME) + ".partial")
    partial.mkdir(parents=True)
    (partial / "model.onnx").write_bytes(left)
    hub.fetch(NAME, print)
    assert mirror.ranges() == ranges
    assert Path(cache_folder(NAME), "model.onnx").read_bytes() == FILES["model.onnx"]


def test_a_download_with_the_wrong_checksum_is_refused(mirror):
    mirror.damaged = True
    with pytest.raises(MemorydError, match="arrived with the wrong checksum"):
        hub.fetch(NAME, print)
    assert not Path(cache_folder(NAME)).exists()


def test_a_refused_download_says_that_a_mirror_gets_no_token(mirror):
    mirror.is_gated = True
    with pytest.raises(MemorydError, match="needs HF_TOKEN, which is never sent to a mirror"):
        hub.fetch(NAME, print)


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_socks_proxy_is_no_obstacle(mirror, monkeypatch, scheme):
    """The client needs SOCKS support as soon as the variable is set, even for a host that is exempt."""
    monkeypatch.setenv("ALL_PROXY", mirror.url.replace("http", scheme))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert hub.fetch(NAME, print)
    hub.hub.close_session()
