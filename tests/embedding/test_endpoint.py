"""Vectors from an OpenAI-compatible endpoint, which is a small server on loopback here."""

import email.utils
import errno
import json
import re
import sys
import threading
import zlib
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from memoryd.api.errors import ConfigError, MemorydError, StoppingError
from memoryd.config.load import load_config
from memoryd.config.schema import SemanticSettings
from memoryd.embedding import endpoint
from memoryd.embedding.endpoint import EndpointClient
from memoryd.embedding.model.files import Endpoint, EndpointError, NoModelError, find_endpoint
from memoryd.embedding.runner import ModelRunner
from memoryd.integrations.service.systemd import Systemd

from support import eventually

KEY = "made-up-for-this-test"
NOTES = {"pets.md": "The cat naps.\n", "tls.md": "Renew the certificate.\n"}


class Server:
    """A text's vector is the sum of its words' vectors. It knows that a kitten is a cat."""

    def __init__(self):
        self.requests = []
        self.replies = []  # These are sent first. A function is called, and then the usual reply is sent.
        self.seed = 0
        self.dimensions = 256
        self.refuses = lambda texts: None

    def vector(self, text):
        words = re.findall(r"\w+|\S", text.lower().replace("kitten", "cat"))
        generators = (np.random.default_rng([self.seed, zlib.crc32(word.encode())]) for word in words)
        return sum(generator.standard_normal(self.dimensions) for generator in generators)

    def answer(self, request, body):
        asked = json.loads(body)
        self.requests.append(asked | {"path": request.path, "key": request.headers["Authorization"]})
        if self.replies:
            reply = self.replies.pop(0)
            if not callable(reply):
                return reply
            reply()
        data = [
            {"index": n, "embedding": self.vector(text).tolist()} for n, text in enumerate(asked["input"])
        ]
        return self.refuses(asked["input"]) or (200, {}, json.dumps({"data": data[::-1]}).encode())

    @property
    def sent(self):
        return "\n".join(text for request in self.requests for text in request["input"])


def refusal(status, message="", **headers):
    return status, headers, json.dumps({"error": {"message": message}}).encode()


@pytest.fixture
def server(serve_http, home, monkeypatch):
    server = Server()
    server.url = serve_http(server.answer) + "/v1/embeddings"
    monkeypatch.setenv("EMBEDDING_KEY", KEY)
    settings = f'endpoint = "{server.url}"\nmodel = "words:latest"\napi_key_env = "EMBEDDING_KEY"'
    (home / "config.toml").write_text(f"[semantic]\n{settings}")
    return server


@pytest.fixture
def client(server):
    client = EndpointClient(Endpoint("words", server.url, "EMBEDDING_KEY"))
    yield client
    client.stop()


@pytest.fixture
def delays(monkeypatch):
    """Record the waits between tries, in place of waiting."""
    delays = []
    wait = endpoint.wait
    monkeypatch.setattr(
        endpoint, "wait", lambda *given: wait(*given) if given[2:] else delays.append(given[1])
    )
    return delays


def test_search_goes_through_the_endpoint_and_by_keyword_when_it_fails(space, server, home):
    assert space.write(NOTES).call("index")["semantic"]["endpoint"] == server.url
    assert space.paths("kitten", mode="semantic") == ["pets.md"]
    assert {(r["path"], r["model"], r["key"]) for r in server.requests} == {
        ("/v1/embeddings", "words:latest", f"Bearer {KEY}")
    }
    assert f"notes and queries are sent to {server.url}" in space.run("status").stdout
    assert f"sent to words:latest at {server.url}" in space.run("doctor").stdout
    assert space.json("model", "pull")["dimensions"] == 256

    server.refuses = lambda _: refusal(429, f"Slow down, {KEY}, about the cat", **{"Retry-After": "3600"})
    assert "429 Too Many Requests" in space.run("search", "naps", "--mode", "semantic", status=1).stderr
    asked = len(server.requests)
    answer = space.call("search", query="naps")
    assert (answer["results"][0]["path"], answer["semantic"]["state"]) == ("pets.md", "missing")
    assert answer["semantic"]["reason"].endswith("It said: Slow down, [redacted], about the cat")
    assert len(server.requests) == asked
    stored = b"".join(file.read_bytes() for file in home.rglob("*.log"))
    assert b"429" in stored
    assert KEY.encode() not in stored
    assert b"about the cat" not in stored

    server.refuses = lambda _: None
    assert space.call("index")["semantic"]["state"] == "ready"


def test_a_changed_model_or_dimension_is_noticed(space, server):
    space.write(NOTES).call("index")
    server.seed = 1
    assert "now has another model" in space.run("search", "kitten", "--mode", "semantic", status=1).stderr
    eventually(lambda: space.status()["semantic"]["state"] == "ready")
    assert space.paths("kitten", mode="semantic") == ["pets.md"]

    server.dimensions = 200  # This time a new note shows it, and no query.
    space.write({"tea.md": "Green tea.\n"}).call("save")
    eventually(lambda: space.status()["semantic"]["state"] == "ready")
    assert space.paths("kitten", mode="semantic") == ["pets.md"]

    server.seed = 2
    assert space.call("index")["semantic"]["state"] == "ready"
    assert space.paths("kitten", mode="semantic") == ["pets.md"]


def test_no_secret_is_sent(space, server):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    rows = "".join(
        f"| host number {number} in the second rack of the cellar | none |\n" for number in range(40)
    )
    notes = {
        "heading.md": f"# Token {token}\n\nIt is for the build.\n",
        "table.md": f"| Host | Password |\n|---|---|\n{rows}| attic | plumtree7 |\n",
        "records.jsonl": json.dumps({"text": "密码: Zq8!vv31x"}) + "\n",
    }
    space.write({f"memory/{name}": text for name, text in notes.items()}).call("index")
    space.call("search", query=f"where is {token} used", mode="semantic")
    for expected in (
        "attic | [redacted]",
        "Token [redacted]",
        "密码: [redacted]",
        "where is [redacted] used",
    ):
        assert expected in server.sent
    assert not re.search("a1B2c3|plumtree|vv31x", server.sent)


def test_a_server_that_hangs_holds_up_neither_search_nor_forget_nor_stop(space, server):
    space.write(NOTES).call("index")
    released = threading.Event()
    server.replies = [released.wait] * 9
    try:
        space.write({"memory/door.md": "The door opens with zebrafish.\n"}).call("save")
        eventually(lambda: "zebrafish" in server.sent)
        assert "too slow" in space.call("search", query="naps")["semantic"]["reason"]
        space.call("forget", target="zebrafish", yes=True)
        space.run("stop")
    finally:
        released.set()
    assert server.sent.count("zebrafish") == 1


def test_status_counts_the_notes_after_a_forget_while_the_server_fails(space, server):
    server.refuses = lambda texts: refusal(401)
    space.write(NOTES | {"memory/door.md": "The door opens with zebrafish.\n"}).call("index")
    space.call("forget", target="zebrafish", yes=True)
    semantic = space.status()["semantic"]
    assert (semantic["state"], semantic["coverage"]) == ("failed", {"done": 0, "total": 2})


def test_texts_go_in_batches_that_shrink_to_what_the_server_takes(client, server):
    texts = [f"text {number}" for number in range(70)]
    rows = client.embed(texts, None)
    assert [len(request["input"]) for request in server.requests] == [32, 32, 9]
    assert np.allclose(
        rows[40] * np.linalg.norm(server.vector("text 40")), server.vector("text 40"), atol=1e-4
    )

    server.refuses = lambda texts: len("".join(texts)) > 200 and refusal(413)
    assert np.allclose(client.embed([*texts, "long " * 200], None)[:-1], rows)


def test_a_text_that_the_server_always_refuses_holds_up_no_other(space, server):
    fault = refusal(500, "unsupported value: NaN")
    server.refuses = lambda texts: "zebrafish" in "".join(texts) and fault
    assert space.write(NOTES | {"odd.md": "A zebrafish.\n"}).call("index")["semantic"]["state"] == "ready"
    assert space.paths("kitten", mode="semantic") == ["pets.md"]
    assert "NaN" in space.run("search", "zebrafish", "--mode", "semantic", status=1).stderr


def test_a_server_that_refuses_every_text_is_a_failure(client, server):
    server.refuses = lambda _: refusal(400, "no such model")
    with pytest.raises(EndpointError, match=r"400 Bad Request.* It said: no such model"):
        client.embed(["cat", "dog"], None)


def test_a_query_does_not_queue_behind_one_that_timed_out(server, monkeypatch):
    monkeypatch.delenv("MEMORYD_SEMANTIC", raising=False)
    monkeypatch.setattr("memoryd.embedding.runner._WARM_SECONDS", 0.01)
    monkeypatch.setattr(endpoint, "_STALL_SECONDS", 3600)
    runner = ModelRunner(lambda: SemanticSettings(endpoint=server.url), lambda: None)
    released = threading.Event()
    server.replies = [released.wait]
    try:
        for query in ("first", "second"):
            with pytest.raises(MemorydError, match="too slow"):
                runner.embed_query(runner.model(), query, False)
            eventually(lambda: server.requests and not server.replies)
        runner.embed_query(runner.model(), "required", True)
        assert [request["input"][0] for request in server.requests] == ["first", "required"]
    finally:
        released.set()
        runner.stop()


def test_a_suspended_endpoint_is_sent_nothing(server, monkeypatch):
    monkeypatch.delenv("MEMORYD_SEMANTIC", raising=False)
    runner = ModelRunner(lambda: SemanticSettings(endpoint=server.url), lambda: None)
    runner.suspend_endpoint()
    with pytest.raises(StoppingError):
        runner.embed_notes(runner.model(), ["forgotten"])
    runner.resume_endpoint()
    runner.embed_notes(runner.model(), ["half a pair \ud83d"])
    runner.stop()
    assert [request["input"][0] for request in server.requests] == ["half a pair ?"]


def test_passing_faults_are_retried_after_the_time_that_the_server_asks(client, server, delays):
    long_ago = email.utils.formatdate(0, usegmt=True)
    server.replies = [
        refusal(429, **{"Retry-After": "7"}),
        refusal(503, **{"Retry-After": long_ago}),
        None,
        refusal(500),
    ]
    assert client.embed(["cat"], None).shape == (1, 256)
    assert delays == [7, *(pytest.approx(seconds, rel=0.25) for seconds in (1, 2, 4))]

    server.replies = [refusal(502)] * 6
    with pytest.raises(EndpointError, match="502 Bad Gateway"):
        client.embed(["cat"], None)
    assert len(server.replies) == 1

    server.replies = [refusal(429, **{"Retry-After": "Fri, 01 Jan 2500 00:00:00 GMT"})]
    with pytest.raises(EndpointError) as raised:
        client.embed(["cat"], None)
    assert raised.value.retry_after > 86_400


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal(401, f"Wrong key {KEY[:9]}"), r"401 Unauthorized\. Check the key .* names\.$"),
        (refusal(404, "no such model"), "404 Not Found.* It said: no such model"),
        (refusal(307, Location="/elsewhere"), "Redirects are not followed"),
        *(
            ((200, {}, body), "did not send a vector for each text")
            for body in (
                b"<html>",
                b"[]",
                b'{"data": [1, 2]}',
                b'{"data": [{"embedding": [1]}]}',
                b'{"data": [{"embedding": [1]}, {"embedding": [1, 2]}]}',
                b'{"data": [{"embedding": [1]}, {"embedding": [NaN]}]}',
                b'{"data": [{"embedding": []}, {"embedding": []}]}',
                b'{"data": [{"embedding": [0]}, {"embedding": [0]}]}',
                b'{"data": [{"embedding": [1]}, {"embedding": [%d]}]}' % 10**310,
            )
        ),
    ],
)
def test_a_lasting_fault_is_named_and_not_retried(client, server, reply, message):
    server.replies = [reply]
    with pytest.raises(EndpointError, match=message):
        client.embed(["cat"], None)
    assert len(server.requests) == 1


@pytest.mark.parametrize("value", ["", "two\nlines", "ключ"])
def test_a_variable_without_a_usable_key_is_reported(server, monkeypatch, value):
    monkeypatch.setenv("EMBEDDING_KEY", value)
    with pytest.raises(MemorydError, match="api_key_env names holds no key") as raised:
        EndpointClient(Endpoint("words", server.url, "EMBEDDING_KEY"))
    assert "EMBEDDING_KEY" not in str(raised.value)  # It may be the key itself.


def test_a_service_that_may_not_use_the_network_is_given_the_remedy(monkeypatch):
    forbidden = Mock(side_effect=OSError(errno.EAFNOSUPPORT, "Address family not supported"))
    monkeypatch.setattr(endpoint, "socket", Mock(socket=forbidden))
    with pytest.raises(EndpointError, match="run `memoryd service install` again"):
        EndpointClient(Endpoint("words", "http://localhost:1", ""))


def test_an_endpoint_without_the_extra_is_a_failure(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "numpy", None)
        with pytest.raises(MemorydError, match=r"needs NumPy.*\[semantic\]") as raised:
            find_endpoint(SemanticSettings(endpoint="http://localhost:1"))
    assert not isinstance(raised.value, NoModelError)


def test_a_local_server_is_not_asked_through_a_proxy(server, serve_http, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", serve_http(lambda *_: refusal(403)))
    client = EndpointClient(Endpoint("words", server.url, ""))
    client.embed(["cat"], None)
    client.stop()
    assert server.requests[0]["key"] is None


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/embeddings"])
def test_the_setting_may_name_the_server_its_api_or_the_full_url(path):
    assert (
        find_endpoint(SemanticSettings(endpoint=f"http://localhost:1{path}")).url
        == "http://localhost:1/v1/embeddings"
    )


@pytest.mark.parametrize(
    "line",
    [
        'endpoint = "localhost:11434"',
        'endpoint = "https://me:hush@example.com/v1"',
        'endpoint = "https://example.com/v1?key=hush"',
        'endpoint = "http://localhost:99999"',
        'endpoint = "http://[:::]"',
        'api_key_env = "sk-hush"',
        'model = "words:latest"',
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(folder, home, line):
    (home / "config.toml").write_text(f"semantic.{line}")
    with pytest.raises(ConfigError, match=rf"semantic\.{line.split()[0]} must be") as raised:
        load_config(str(folder.root))
    assert "hush" not in str(raised.value)


def test_a_repository_cannot_set_an_endpoint(folder):
    folder.write({"memoryd.toml": '[semantic]\nendpoint = "http://localhost:1"\napi_key_env = "HOME"'})
    config, problems = load_config(str(folder.root))
    assert config.semantic == SemanticSettings()
    assert len(problems) == 2


def test_a_repository_cannot_switch_an_endpoint_on(folder, home):
    folder.write({"memoryd.toml": "semantic.enabled = true"})
    (home / "config.toml").write_text('[semantic]\nendpoint = "http://localhost:1"\nenabled = false')
    assert not load_config(str(folder.root))[0].semantic.enabled


def test_a_service_may_use_the_network_only_with_an_endpoint(folder, server, home):
    assert "RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6\n" in Systemd(str(folder.root)).render()
    Path(home, "config.toml").unlink()
    assert "RestrictAddressFamilies=AF_UNIX\n" in Systemd(str(folder.root)).render()
