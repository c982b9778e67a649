#!/usr/bin/env python3
"""Measure triage's precision where half the traffic is out of scope, without reviews and with them.

    python precision.py path/to/baton folder [--draws 20] [--reviews 200] [--routes N]

The folder has train.jsonl and test.jsonl, with `text` and `label`. Each draw makes a desk of half the labels, or of
`--routes`, with ten training rows each. The other labels are out of scope. The reviews are further training rows, and
the figures come from test rows. In both, a row is as likely to be out of scope as in it.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Row = dict[str, str]
Report = dict[str, Any]

EXAMPLES_A_ROUTE = 10
TEST_ROWS = 2_000


def read(path: Path) -> list[Row]:
    rows: list[Row] = [json.loads(line) for line in path.read_text().splitlines()]
    return [row for row in rows if row["label"] != "oos"]


def traffic(rng: random.Random, rows: list[Row], routes: list[str], size: int) -> list[Row]:
    inside = [row for row in rows if row["label"] in routes]
    outside = [{**row, "label": "oos"} for row in rows if row["label"] not in routes]
    size = min(size, len(inside) * 3 // 2, len(outside) * 3 // 2)
    count = sum(rng.random() < 0.5 for _ in range(size))
    return rng.sample(inside, count) + rng.sample(outside, size - count)


def evaluate(baton: str, test: list[Row], **files: list[Row]) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in {"test": test, **files}.items():
            Path(folder, f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        flags = [f"--{name}={name}.jsonl" for name in files]
        command = [str(Path(baton).resolve()), "eval", "--json", "test.jsonl", *flags]
        report: Report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
        return report


def draw(options: argparse.Namespace, train: list[Row], test: list[Row], seed: int) -> dict[str, Report]:
    rng = random.Random(seed)
    labels = sorted({row["label"] for row in train})
    routes = rng.sample(labels, options.routes or len(labels) // 2)
    examples = [
        row for route in routes for row in rng.sample([it for it in train if it["label"] == route], EXAMPLES_A_ROUTE)
    ]
    taken = {row["text"] for row in examples}
    reviews = traffic(rng, [row for row in train if row["text"] not in taken], routes, options.reviews)
    measured = traffic(rng, test, routes, TEST_ROWS)
    return {
        "no reviews": evaluate(options.baton, measured, examples=examples),
        "reviews as plain examples": evaluate(options.baton, measured, examples=examples + reviews),
        "reviews": evaluate(options.baton, measured, examples=examples, reviewed=reviews),
    }


def summary(reports: list[Report]) -> dict[str, float]:
    precisions = [report["precision"] for report in reports]
    figures = {
        "precision": statistics.mean(precisions),
        "lowest precision": min(precisions),
        "draws at 90% or more": sum(precision >= 0.9 for precision in precisions),
        "in scope and routed rightly": statistics.mean(report["routed_rightly"] for report in reports),
        "calibration error": statistics.mean(report["calibration_error"] for report in reports),
    }
    stated = [(it["reviewed"]["precision"], it["precision"]) for it in reports if it["reviewed"]]
    if stated:
        figures["stated precision"] = statistics.mean(share["value"] for share, _ in stated)
        figures["draws within the stated interval"] = sum(it["low"] <= real <= it["high"] for it, real in stated)
    return {name: round(figure, 3) for name, figure in figures.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("baton")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--reviews", type=int, default=200)
    parser.add_argument("--routes", type=int)
    given = parser.parse_args()
    train_rows, test_rows = read(given.folder / "train.jsonl"), read(given.folder / "test.jsonl")
    by_method: dict[str, list[Report]] = defaultdict(list)
    for number in range(given.draws):
        for method, result in draw(given, train_rows, test_rows, number).items():
            by_method[method].append(result)
    print(json.dumps({method: summary(results) for method, results in by_method.items()}, indent=2))
