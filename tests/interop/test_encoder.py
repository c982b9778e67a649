"""The search of help articles with the real encoder, which is fetched once."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from baton import PROGRAM

PAGES = {
    "password": "# Resetting a password\n\nChoose Forgot password on the sign-in page, and follow the emailed link.",
    "delivery": "# Delivery times\n\nParcels ship within two working days, and tracking comes by email.",
    "closing": "# Closing an account\n\nOpen Settings and choose Close account. All data is erased for good.",
}
# The first two share no telling word with their pages.
QUESTIONS = [
    {"text": "How long until my package arrives?", "articles": ["delivery"]},
    {"text": "I want to delete my profile permanently", "articles": ["closing"]},
    {"text": "Who won the cup final?", "articles": []},
]


def test_it_finds_by_meaning_and_encodes_only_what_has_changed(tmp_path: Path) -> None:
    (tmp_path / "help").mkdir()
    for name, page in PAGES.items():
        (tmp_path / f"help/{name}.md").write_text(page)
    (tmp_path / "questions.json").write_text(json.dumps(QUESTIONS))

    def measure() -> subprocess.CompletedProcess[str]:
        command = [str(PROGRAM), "eval", "questions.json", "--articles", "help", "--json"]
        variables = os.environ | {"BATON_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)

    first = measure()
    if "cannot fetch the encoder" in first.stderr:
        pytest.skip("the encoder cannot be fetched")
    report = json.loads(first.stdout)
    assert (report["first"], report["unanswerable_answered"], report["unanswerable_offered"]) == (1, 0, 0)
    assert "encoding articles: 3 of 3" in first.stderr

    again = measure()
    assert (again.stdout, "encoding articles" in again.stderr) == (first.stdout, False)

    (tmp_path / "help/password.md").write_text(PAGES["password"] + " It works for an hour.")
    assert "encoding articles: 1 of 1" in measure().stderr
