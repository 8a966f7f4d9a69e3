"""A small HTTP server on loopback, which stands for an embedding endpoint or a mirror of the model hub."""

import contextlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def serve_http(monkeypatch):
    """Return a function that starts a server, and returns its URL.

    Its argument takes a request and the request's body. It returns a status, headers and a body, or None to hang up.
    """
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    servers = []

    def serve_http(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if reply := answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0)))):
                    with contextlib.suppress(OSError):
                        self.reply(*reply)

            do_POST = do_HEAD = do_GET

            def reply(self, status, headers, body):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.02], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield serve_http
    for server in servers:
        server.shutdown()
        server.server_close()
