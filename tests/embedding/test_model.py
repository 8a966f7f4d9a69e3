"""The model's files, and the graph that is built from its weights."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from memoryd.api.errors import MemorydError
from memoryd.config.schema import DEFAULT_MODEL
from memoryd.embedding.model.embedder import Embedder
from memoryd.embedding.model.files import MANIFEST, WEIGHTS, cache_folder, checksum, find_model
from memoryd.embedding.model.pooling import Pooling

from support import freeze

SMALL_MODEL = "Xenova/all-MiniLM-L6-v2"


def test_the_built_graph_gives_the_reference_vectors(use_model):
    """Each reference is the normalised first token of `AutoModel`, in float32 (transformers 5.27, torch 2.14).

    The longest text has 450 tokens, well past the local attention window.
    """
    use_model(DEFAULT_MODEL)
    reference = json.loads((Path(__file__).parent / "reference_vectors.json").read_text())
    embedder = Embedder(find_model(DEFAULT_MODEL))
    try:
        together = embedder.embed_notes([case["text"] for case in reference])  # with padding
        for case, vector in zip(reference, together, strict=True):
            assert vector @ case["vector"] >= 0.997
            assert embedder.embed_query(case["text"], 60) @ case["vector"] >= 0.997
    finally:
        embedder.stop()


def test_a_model_that_release_0_1_pulled_needs_no_download(use_model, monkeypatch):
    good_copy = Path(use_model(DEFAULT_MODEL))
    monkeypatch.delenv("XDG_CACHE_HOME")
    folder = Path(cache_folder(DEFAULT_MODEL))
    shutil.copytree(
        good_copy, folder, copy_function=os.symlink, ignore=shutil.ignore_patterns("*.onnx", MANIFEST)
    )
    (folder / "model.onnx").write_text("the graph that it built")
    checksums = json.loads((good_copy / MANIFEST).read_text())["checksums"] | {
        "model.onnx": checksum(str(folder / "model.onnx"))
    }
    (folder / MANIFEST).write_text(json.dumps({"graph": "model.onnx", "checksums": checksums}))
    assert find_model(DEFAULT_MODEL).graph == WEIGHTS
    assert not pytest.importorskip("memoryd.embedding.model.hub").fetch(DEFAULT_MODEL, pytest.fail)
    (folder / "model.onnx").unlink()
    assert find_model(str(folder)).graph == WEIGHTS  # A copy of today's folder is a model too.


@pytest.mark.parametrize(
    ("settings", "pooled"),
    [
        ({}, [3, 2]),
        ({"pooling_mode": "cls"}, [1, 5]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, [1, 5]),
        ({"pooling_mode": "lasttoken", "pooling_mode_cls_token": True}, [2, 1]),
        ({"pooling_mode": ["max", "mean"]}, [6, 5, 3, 2]),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, [6, 5, 3, 2]),
        ({"pooling_mode": "weightedmean"}, [19 / 6, 8 / 6]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, [9 / 3**0.5, 6 / 3**0.5]),
    ],
)
def test_tokens_are_pooled_as_the_model_says(settings, pooled):
    tokens = np.array([[1, 5], [6, 0], [2, 1]], np.float32)
    assert Pooling(settings).apply(tokens).tolist() == pytest.approx(pooled)


def test_an_unknown_pooling_mode_is_refused():
    with pytest.raises(ValueError, match="its pooling_mode is 'median'"):
        Pooling({"pooling_mode": "median"})


def test_a_reply_that_came_too_late_is_not_taken_for_the_next(use_model):
    use_model(SMALL_MODEL)
    embedder = Embedder(find_model(SMALL_MODEL))
    try:
        freeze(embedder.pid)
        with pytest.raises(TimeoutError):
            embedder.embed_query("apples", 0)
        os.kill(embedder.pid, signal.SIGCONT)
        assert embedder.embed_query("a tax return", 60) @ embedder.embed_notes(["a tax return"])[0] > 0.999
    finally:
        embedder.stop()


def test_a_second_pull_needs_no_network(space, use_model, monkeypatch):
    use_model(SMALL_MODEL)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = space.json("model", "pull")
    assert (result["fetched"], result["dimensions"]) == (False, 384)


def test_a_pull_that_fails_says_why_and_leaves_no_model(space, monkeypatch):
    pytest.importorskip("huggingface_hub")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "Can't fetch ibm-granite" in space.run("model", "pull", status=1).stderr
    assert space.status()["semantic"]["state"] == "off"


def test_a_damaged_model_is_named_and_a_pull_repairs_it(space, use_model, monkeypatch):
    good_copy = use_model(SMALL_MODEL)
    monkeypatch.delenv("XDG_CACHE_HOME")
    shutil.copytree(good_copy, cache_folder(SMALL_MODEL))
    with open(Path(cache_folder(SMALL_MODEL), "onnx/model.onnx"), "r+b") as graph:
        graph.seek(50_000_000)
        graph.write(b"garbled")
    space.write({"a.md": "The cat needs food."})
    assert "model.onnx is damaged. Run `memoryd model pull`." in space.run("index").stderr
    assert space.status()["semantic"]["state"] == "failed"
    assert "damaged" in space.run("doctor", status=1).stdout
    answer = space.call("search", query="cat")
    assert (answer["results"][0]["path"], answer["semantic"]["state"]) == ("a.md", "missing")

    assert space.json("model", "pull")["fetched"]
    assert space.call("index")["semantic"]["state"] == "ready"

    with open(Path(cache_folder(SMALL_MODEL), "tokenizer.json"), "ab") as tokenizer:
        tokenizer.write(b" ")
    assert "tokenizer.json is damaged" in space.run("doctor", status=1).stdout


def test_a_model_may_be_a_folder(space, use_model, home):
    folder = use_model(SMALL_MODEL)
    space.write({"a.md": "The cat needs food.", "b.md": "Renew the certificate."})
    (home / "config.toml").write_text(f'semantic.model = "{home}"')
    assert "holds no model" in space.call("index")["semantic"]["reason"]
    (home / "config.toml").write_text(f'semantic.model = "{folder}"')
    space.call("index")
    assert space.paths("hungry kitten") == ["a.md"]


@pytest.mark.parametrize(
    "file",
    [
        "1_Pooling/config.json",
        "config_sentence_transformers.json",
        "sentence_bert_config.json",
        "model.onnx_data",
    ],
)
def test_a_folder_gets_a_new_model_id_when_a_file_that_affects_its_vectors_changes(folder, file):
    folder.write({"model.onnx": "graph", "tokenizer.json": "{}"})
    ids = {find_model(str(folder.root)).id}
    for text in ("{}", "{ }"):
        folder.write({file: text})
        ids.add(find_model(str(folder.root)).id)
    assert len(ids) == 3


@pytest.mark.parametrize(
    "manifest",
    ["", "[]", "{}", '{"graph": 5, "checksums": {}}', '{"graph": "model.onnx", "checksums": {"x": "0"}}'],
)
def test_a_manifest_without_the_required_checksums_is_reported_as_damaged(manifest):
    Path(cache_folder(SMALL_MODEL)).mkdir(parents=True)
    Path(cache_folder(SMALL_MODEL), "memoryd.json").write_text(manifest)
    with pytest.raises(MemorydError, match=r"is damaged\. Run `memoryd model pull`"):
        find_model(SMALL_MODEL)


def test_a_repository_cannot_choose_the_model(space):
    status = space.write({"memoryd.toml": 'semantic.model = "someone/else"'}).status()
    assert "semantic.model is ignored" in status["warnings"][0]
    assert DEFAULT_MODEL in status["semantic"]["reason"]
