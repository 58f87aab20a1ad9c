"""Waits until a container has done what its recipe calls a start, or cannot any more."""

import http.client
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.services.container import Container
from harness.services.recipes import Recipe

_TIMEOUT_SECONDS = 90
_POLL_SECONDS = 0.003
_LOOPBACK = "127.0.0.1"


class Stopped(Exception):
    """It did not start. The message says how that showed."""


class Watch:
    """Made before the container, since a handler's platform has to be there first."""

    def __init__(self, stack: ExitStack, recipe: Recipe) -> None:
        self._recipe = recipe
        self._deadline = time.monotonic() + _TIMEOUT_SECONDS
        # The last word of each path that the runtime client has posted to: `response` or `error`.
        self._posts: list[str] = []
        self.env = self._serve_lambda_api(stack) if recipe.kind == "handler" else {}

    def wait(self, container: Container) -> None:
        match self._recipe.kind:
            case "server":
                for route in self._recipe.routes:
                    self._ask(container, route)
            case "worker":
                self._until(container, lambda: self._recipe.ready_line in container.output())
            case "handler":
                self._until(container, lambda: bool(self._posts))
                if self._posts[0] != "response":
                    raise Stopped("the runtime reports an error")
            case "program":
                self._until(container, lambda: container.process.poll() == 0)

    def _until(self, container: Container, done: Callable[[], bool]) -> None:
        while True:
            # Read first, or its last deed could be missed.
            status = container.process.poll()
            if done():
                return
            if status is not None:
                raise Stopped(f"exit status {status}")
            if time.monotonic() > self._deadline:
                raise Stopped(f"not ready in {_TIMEOUT_SECONDS} s")
            time.sleep(_POLL_SECONDS)

    def _ask(self, container: Container, route: str) -> None:
        def answers() -> bool:
            connection = http.client.HTTPConnection(_LOOPBACK, self._recipe.port, timeout=_TIMEOUT_SECONDS)
            try:
                connection.request("GET", route)
                response = connection.getresponse()
                response.read()
            except (OSError, http.client.HTTPException):
                return False
            finally:
                connection.close()
            if response.status != http.HTTPStatus.OK:
                raise Stopped(f"{route} answers {response.status}")
            return True

        self._until(container, answers)

    def _serve_lambda_api(self, stack: ExitStack) -> dict[str, str]:
        """As much of Lambda's runtime API as hands out one empty event."""
        posts, closing = self._posts, threading.Event()

        class Api(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if posts:
                    closing.wait()
                    return
                self.send_response(http.HTTPStatus.OK)
                self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
                self.send_header(
                    "Lambda-Runtime-Deadline-Ms", str(int(time.time() + _TIMEOUT_SECONDS) * 1000)
                )
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(b"{}")

            def do_POST(self) -> None:
                self.rfile.read(int(self.headers["Content-Length"] or 0))
                self.send_response(http.HTTPStatus.ACCEPTED)
                self.end_headers()
                posts.append(self.path.rpartition("/")[2])

            def log_message(self, *_: object) -> None:
                pass

        server = stack.enter_context(ThreadingHTTPServer((_LOOPBACK, 0), Api))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        stack.callback(server.shutdown)
        stack.callback(closing.set)
        return {"AWS_LAMBDA_RUNTIME_API": f"{_LOOPBACK}:{server.server_port}"}
