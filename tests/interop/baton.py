"""Starts the `baton` that BATON_BIN names, and talks to it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import httpx

ROOT = Path(__file__).resolve().parents[2]
SPEC = ROOT / "openapi/openapi.json"
PROGRAM = Path(os.environ.get("BATON_BIN", ROOT / "target/debug/baton")).resolve()
# Only a test that has already failed waits this long.
PATIENCE_SECONDS = 300

Json = dict[str, Any]


@dataclass
class Baton:
    url: str
    key: str
    http: httpx.Client
    process: subprocess.Popen[str]

    def get(self, path: str) -> Json:
        return dict(self.http.get(path).raise_for_status().json())

    def post(self, path: str, **body: object) -> Json:
        return dict(self.http.post(path, json=body).raise_for_status().json())

    def items(self, path: str) -> list[Json]:
        return list(self.get(f"{path}{'&' if '?' in path else '?'}limit=200")["items"])

    def say(self, conversation: str, text: str, customer: str = "cus_1") -> Json:
        """Waits for the turn to end."""
        path = f"/v1/conversations/{conversation}/messages?wait={PATIENCE_SECONDS}"
        answer = self.http.post(path, json={"text": text, "customer": {"id": customer}})
        assert answer.status_code == 200, answer.text
        return dict(answer.json())

    def happened(self, conversation: str, kind: str) -> list[Json]:
        """The data of its events of one type."""
        events = self.items(f"/v1/conversations/{conversation}/events")
        return [event["data"] for event in events if event["type"] == kind]

    def follow(self, path: str) -> Iterator[Json]:
        with self.http.stream("GET", path) as response:
            assert response.headers["content-type"] == "text/event-stream"
            # Keep-alive comments would renew a timeout for ever, so they are counted instead.
            silences = 0
            for line in response.iter_lines():
                silences += line.startswith(":")
                assert silences < 8, "no further event came"
                if line.startswith("data:"):
                    yield json.loads(line.removeprefix("data:"))

    def wait_for_status(self, conversation: str, status: str) -> None:
        for event in self.follow(f"/v1/conversations/{conversation}/events/stream"):
            if event["type"] == "status.changed" and event["data"]["status"] == status:
                return
        raise AssertionError(f"the stream ended before {conversation} was {status}")


class Site:
    """A folder with a desk, a database and an admin key. The encoder cannot be fetched."""

    def __init__(self, folder: Path, config: str | None, **variables: str) -> None:
        self.folder = folder
        self.variables = {"PATH": os.environ["PATH"], "BATON_CACHE_DIR": str(folder), "HF_ENDPOINT": "unreachable:"}
        self.variables |= variables
        if config is not None:
            (folder / "baton.toml").write_text(config)
            self.variables["BATON_CONFIG"] = "baton.toml"
        self.key = self.run("keys", "create", "--role", "admin").stdout.strip()

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(PROGRAM), *arguments]
        return subprocess.run(command, cwd=self.folder, env=self.variables, text=True, capture_output=True, check=False)

    @contextmanager
    def serve(self, *flags: str, log: IO[str] | None = None) -> Iterator[Baton]:
        command = [str(PROGRAM), "serve", "--listen", "127.0.0.1:0", *flags]
        with subprocess.Popen(
            command, cwd=self.folder, env=self.variables, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process:
            try:
                assert process.stdout is not None
                greeting = process.stdout.readline()
                assert greeting, "baton did not start"
                url, headers = greeting.split()[-1], {"authorization": f"Bearer {self.key}"}
                with httpx.Client(base_url=url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as http:
                    yield Baton(url, self.key, http, process)
            finally:
                process.terminate()


@contextmanager
def serve(config: str | None = None, *flags: str) -> Iterator[Baton]:
    """Serves `config`, or else the sample desk, on a new database."""
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), config).serve(*flags) as baton:
        yield baton
