"""Times a large help centre: articles.py BINARY articles.jsonl questions.jsonl

WixQA's articles are copied under other titles until there are 5,000. It needs Linux, for /proc.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ARTICLES = 5_000
LONGEST_ENCODING_SECONDS = 3_600


@dataclass
class Server:
    url: str
    process_id: int
    log: Path

    def search(self, text: str) -> None:
        urllib.request.urlopen(f"{self.url}/v1/articles/search", json.dumps({"text": text}).encode()).read()

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.process_id}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_memory(self) -> str:
        status = Path(f"/proc/{self.process_id}/status").read_text()
        return f"{int(status.split('VmHWM:')[1].split()[0]) // 1024} MB"

    def wait_until_encoded(self, count: int) -> None:
        for _ in range(LONGEST_ENCODING_SECONDS):
            if f"encoding articles: {count} of {count}" in self.log.read_text():
                return
            time.sleep(1)
        sys.exit(f"{count} articles were not encoded:\n{self.log.read_text()}")


@contextmanager
def serve(binary: Path, folder: Path, what: str) -> Iterator[Server]:
    """Prints how long the start takes, up to the first search's answer."""
    command = [str(binary), "serve", "--config", "baton.toml", "--listen", "127.0.0.1:0"]
    began = time.monotonic()
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout is not None
            server = Server(process.stdout.readline().split()[-1], process.pid, folder / "log")
            server.search("how do I connect a domain?")
            print(f"{what}: it answers after {time.monotonic() - began:.1f} s", flush=True)
            yield server
        finally:
            process.terminate()


def main() -> None:
    binary, articles_file, questions_file = (Path(argument).resolve() for argument in sys.argv[1:])
    articles = [json.loads(line) for line in articles_file.read_text().splitlines()]
    questions = [json.loads(line)["text"] for line in questions_file.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "baton.toml").write_text("specialists.help = { description = 'Help.', articles = 'help' }")
        (folder / "help").mkdir()
        for number in range(ARTICLES):
            article = articles[number % len(articles)]
            # The folder's name makes every page new to the cache.
            title = json.dumps(f"{article['title']} {number} {folder.name[-4:]}", ensure_ascii=False)
            (folder / f"help/{number}.md").write_text(f"---\ntitle: {title}\n---\n{article['body']}")

        began = time.monotonic()
        with serve(binary, folder, "first start") as server:
            server.wait_until_encoded(ARTICLES)
            print(f"all are encoded after {time.monotonic() - began:.0f} s")
        with serve(binary, folder, "unchanged start") as server:
            before = server.cpu_seconds()
            for question in questions:
                server.search(question)
            print(f"a search takes {1000 * (server.cpu_seconds() - before) / len(questions):.1f} ms of CPU")
            print(f"peak memory: {server.peak_memory()}")
        with (folder / "help/7.md").open("a") as page:
            page.write("\n\nOne more sentence.")
        with serve(binary, folder, "after one edit") as server:
            server.wait_until_encoded(1)
            print("one article was encoded")


if __name__ == "__main__":
    main()
