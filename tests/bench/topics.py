#!/usr/bin/env python3
"""Measure how well unanswered questions are grouped.

    python topics.py path/to/baton labelled.jsonl [--no-encoder]

From rows of `text` and `label` it draws 40 labels, the nth with 40/n questions, and asks them of a desk that can answer
nothing. It does so five times, and prints the sums as JSON.
"""

import json
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from bench import free_port, http, running

DESK = """
specialists.support.description = "Everything."
triage.rules = [{ name = "all", matches = ".", route = "support" }]
"""
LABELS = 40
DRAWS = 5


def draw(baton: str, desk: str, texts: dict[str, list[str]], seed: int) -> Counter[str]:
    rng, port = random.Random(seed), free_port()
    labels = rng.sample(sorted(texts), LABELS)
    asked = {
        text: label
        for place, label in enumerate(labels, 1)
        for text in rng.sample(texts[label], min(len(texts[label]), LABELS // place))
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "baton.toml").write_text(desk)
        command: list[str | Path] = [Path(baton).resolve(), "--config", folder, "--listen", f"127.0.0.1:{port}"]
        with running(command, port, "/readyz", env={**os.environ, "RUST_LOG": "warn"}, cwd=folder):
            for number, text in enumerate(asked):
                http(port, f"/v1/conversations/{number}/messages", {"text": text})
            topics = json.loads(http(port, "/v1/unanswered-topics"))["items"][:10]
    by_number = list(asked.values())
    shown = [[by_number[int(example["conversation_id"])] for example in topic["examples"]] for topic in topics]
    return Counter(
        most_asked=5,
        most_asked_that_head_one_of_the_first_ten_topics=len(set(labels[:5]) & {examples[0] for examples in shown}),
        further_examples=sum(len(examples) - 1 for examples in shown),
        with_the_first_ones_label=sum(examples[1:].count(examples[0]) for examples in shown),
    )


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["--no-encoder"]):
        sys.exit(__doc__)
    by_label: dict[str, list[str]] = defaultdict(list)
    for row in map(json.loads, Path(sys.argv[2]).read_text().splitlines()):
        if row["label"] != "oos":
            by_label[row["label"]].append(row["text"])
    settings = DESK + ("encoder.enabled = false" if sys.argv[3:] else "")
    print(json.dumps(sum((draw(sys.argv[1], settings, by_label, seed) for seed in range(DRAWS)), Counter[str]())))
