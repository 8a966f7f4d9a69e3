"""`memoryd.Client` works against a real daemon."""

import re

import pytest

import memoryd


def test_the_client_writes_searches_and_reads_within_a_conversation(space):
    client = memoryd.Client(space.write({"a.md": "one\nkiwi\n"}).root)
    with client.conversation() as name:
        assert client.status()["conversations"] == [name]
        client.remember("mango", files=["a.py"])
        assert client.search("kiwi mango", max_results=1, path="a.md")["results"][0]["endLine"] == 2
    assert client.get("a.md", from_=2)["text"] == "kiwi"
    assert client.status()["gate"] == "closed"
    with pytest.raises(memoryd.UsageError, match="maxResults"):
        client.search("x", max_results=0)


def test_the_client_has_every_public_method_of_the_socket(space):
    client = memoryd.Client(space.root)
    with pytest.raises(memoryd.MemorydError) as error:
        client.call("zzzzzzzz")  # the error lists the methods that the daemon has
    methods = re.findall(r"[\w-]+", str(error.value).partition("are: ")[2])
    assert len(methods) > 15
    names = {name.rstrip("_") for name in dir(client)}  # A keyword of Python, such as `import`, gets a `_`.
    missing = [method for method in methods if method.replace("-", "_") not in names]
    assert [name for name in missing if not name.startswith("linked-")] == ["inspect"]
