"""Measures how well Baton understands real people's answers. docs/understanding.md describes the two files.

python3 tests/bench/understanding.py target/release/baton confirmations.jsonl nlupp.jsonl
"""

import argparse
import json
import subprocess
import tempfile
import urllib.request
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]
# What one row counts towards, and whether it was so.
Outcome = tuple[str, bool]

NOW_OF_NLUPP = "2022-03-15T09:00:00Z"
DESK = """
[details]
date.type = "date"
money.type = "money"

[[triage.rules]]
name = "start"
matches = "^start$"
route = "desk"

[specialists.desk]
description = "Confirms what the context says."
procedures = ["offer"]
forward_context = { only = ["question"] }

[procedures.offer]
description = "Make an offer."
default = true
steps = [
  { confirm = "{{ context.question }}", if_no = [{ finish = "complete", reply = "DECLINED" }] },
  { finish = "complete", reply = "AGREED" },
]
"""


def post(url: str, body: Row) -> Any:
    with urllib.request.urlopen(url, json.dumps(body).encode(), timeout=60) as response:
        return json.load(response)


def read_rows(path: Path, part: str) -> list[Row]:
    """The held-out part is the odd rows after the first hundred. The rules were written from the others."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return [row for index, row in enumerate(rows) if (index >= 100 and index % 2 == 1) == (part == "held-out")]


def judge_confirmation(server: str, number: int, row: Row) -> Iterator[Outcome]:
    url = f"{server}/v1/conversations/c{number}/messages"
    post(url, {"text": "start", "context": {"question": row["question"]}})
    replies = post(url, {"text": row["text"]})["replies"]
    yield f"{row['label']} taken as a yes", any(reply["text"] == "AGREED" for reply in replies)


def judge_message(server: str, row: Row) -> Iterator[Outcome]:
    decision = post(f"{server}/v1/triage", {"text": row["text"], "sent_at": NOW_OF_NLUPP})
    kind = "request for a person" if "handoff" in row["intents"] else "other message"
    yield f"{kind} taken as asking for a person", decision["wants_human"]
    found, date, money = decision["extracted_info"], row["values"].get("date"), row["values"].get("amount_of_money")
    if isinstance(date, dict):
        yield "date right", found.get("date") == f"{date['year']}-{date['month']:02}-{date['day']:02}"
    if money:
        currency = None if money["currency"] == "ambiguous" else money["currency"]
        yield "money right", found.get("money") == {"amount": money["amount"], "currency": currency}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baton", type=Path)
    parser.add_argument("confirmations", type=Path)
    parser.add_argument("nlupp", type=Path)
    parser.add_argument("--part", choices=["held-out", "development"], default="held-out")
    parser.add_argument("--no-encoder", action="store_true")
    parser.add_argument("--outcomes", type=Path, help="a file for each row's outcome")
    args = parser.parse_args()

    outcomes: list[tuple[Outcome, Row]] = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "baton.toml").write_text(DESK + ("[encoder]\nenabled = false" if args.no_encoder else ""))
        command = [args.baton.resolve(), "serve", "--config", "baton.toml", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as baton:
            assert baton.stdout
            server = baton.stdout.readline().decode().split()[-1]
            try:
                for number, row in enumerate(read_rows(args.confirmations, args.part)):
                    outcomes += [(outcome, row) for outcome in judge_confirmation(server, number, row)]
                for row in read_rows(args.nlupp, args.part):
                    outcomes += [(outcome, row) for outcome in judge_message(server, row)]
            finally:
                baton.terminate()

    counts = Counter(outcome for outcome, _ in outcomes)
    for measure in sorted({measure for measure, _ in counts}):
        hits, total = counts[measure, True], counts[measure, True] + counts[measure, False]
        print(f"{measure}: {hits} of {total}, {hits / total:.1%}")
    if args.outcomes:
        args.outcomes.write_text("".join(json.dumps([*outcome, row]) + "\n" for outcome, row in outcomes))


if __name__ == "__main__":
    main()
