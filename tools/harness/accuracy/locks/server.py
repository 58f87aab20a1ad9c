"""Serves the generated indexes and the stand-in wheels, on loopback."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from harness import cache

# Fixed, since cached locks hold it, some of them under a hash.
_ADDRESS = ("127.0.0.1", 28417)
ORIGIN = f"http://{_ADDRESS[0]}:{_ADDRESS[1]}"
# The entry of the cache that ORIGIN shows.
SERVED = "locks/served"


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    # Two runs serve the same files, so either may answer.
    allow_reuse_port = True
    request_queue_size = 256

    def handle_error(self, request: object, client_address: object) -> None:
        """An installer hangs up once it has read a wheel's metadata."""


@contextmanager
def running() -> Iterator[None]:
    try:
        server = _Server(_ADDRESS, functools.partial(_Handler, directory=str(cache.directory() / SERVED)))
    except OSError as error:
        raise cache.HarnessError(f"cannot serve on {ORIGIN}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
