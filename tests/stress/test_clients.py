"""Clients that misbehave: the others don't notice."""


def test_junk_gets_a_reply_for_each_line(space, rng, size):
    space.write({"a.md": "kiwi"}).serve()
    with space.connect() as connection, connection.makefile("rb") as replies:
        for _ in range(size(200, 5000)):
            connection.sendall(b"?" + rng.randbytes(rng.randrange(2000)).replace(b"\n", b"") + b"\n")
            assert b'"error"' in replies.readline()
    assert space.paths("kiwi") == ["a.md"]
