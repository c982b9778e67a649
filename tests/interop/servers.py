"""Starts servers on loopback, and stops them."""

import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STARTUP_SECONDS = 180


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: Callable[[int], list[str]], ready_path: str) -> Iterator[int]:
    """Runs a server on a free port, which is given once `ready_path` answers anything but 503."""
    port = free_port()
    with subprocess.Popen(command(port)) as process:
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not answers(port, ready_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command(port)[0]} did not start")
                time.sleep(0.1)
            yield port
        finally:
            process.kill()


def answers(port: int, path: str) -> bool:
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status != 503
    except OSError:
        return False


@dataclass
class Recording:
    """A model server's `base_url`, and the path and body of each request that was posted to it."""

    url: str = ""
    requests: list[tuple[str, object]] = field(default_factory=list)
    # These answer the next requests, in the server's place.
    prepared: list[str] = field(default_factory=list)


@contextmanager
def recorded(port: int) -> Iterator[Recording]:
    """Stands in front of a model server."""
    recording = Recording()

    class Relay(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if body:
                recording.requests.append((self.path, json.loads(body)))
            if body and recording.prepared:
                return respond(self, 200, recording.prepared.pop(0).encode())
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                answer = response.read()
            # pytest shows it if the test fails.
            print(self.path, response.status, answer.decode())
            return respond(self, response.status, answer, response.getheader("server", ""))

        do_GET = do_POST = relay

    with serving(Relay) as url:
        recording.url = f"{url}/v1"
        yield recording


def respond(request: BaseHTTPRequestHandler, status: int, body: bytes = b"", server: str = "test") -> None:
    request.send_response_only(status)
    request.send_header("server", server)
    request.send_header("content-length", str(len(body)))
    request.end_headers()
    request.wfile.write(body)


@contextmanager
def serving(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    """Serves in a thread, and gives the URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
