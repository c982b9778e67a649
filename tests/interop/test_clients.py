"""Clients generated from the committed spec. The programs in clients/ are type-checked against them, and run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from baton import SPEC, serve

HERE = Path(__file__).resolve().parent
OPERATIONS = [operation for path in json.loads(SPEC.read_text())["paths"].values() for operation in path.values()]


def run(folder: Path, *command: str | Path) -> None:
    # The generator formats its output with the ruff that is installed beside it.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True, timeout=600)


def test_a_generated_python_client_drives_an_approval_and_a_takeover(tmp_path: Path) -> None:
    options = ["--meta", "none", "--output-path", "baton_client", "--fail-on-warning"]
    run(tmp_path, "openapi-python-client", "generate", "--path", SPEC, *options)
    generated = {module.stem for module in tmp_path.glob("baton_client/api/*/[!_]*.py")}
    assert generated == {operation["operationId"] for operation in OPERATIONS}

    shutil.copy(HERE / "clients/drive.py", tmp_path)
    run(tmp_path, "mypy", "--strict", "--disallow-any-expr", "--follow-imports=silent", "drive.py")
    with serve() as baton:
        run(tmp_path, sys.executable, "drive.py", baton.url, baton.key)
        assert baton.get("/v1/conversations/ticket-7")["status"] == "closed"


def test_generated_typescript_types_fit_a_typed_use(tmp_path: Path) -> None:
    (tmp_path / "node_modules").symlink_to(HERE / "node_modules")
    shutil.copy(HERE / "clients/drive.mts", tmp_path)
    run(tmp_path, "node_modules/.bin/openapi-typescript", SPEC, "--output", "baton.d.ts")
    run(tmp_path, "node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "drive.mts")
    with serve() as baton:
        program = f"import {{ drive }} from './drive.mjs'; await drive('{baton.url}', '{baton.key}')"
        run(tmp_path, "node", "--input-type=module", "--eval", program)
        assert baton.get("/v1/conversations/ticket-7")["owner"]["name"] == "billing"
