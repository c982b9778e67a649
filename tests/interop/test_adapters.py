"""Runs the Rust tests that need a real server: src/model/tests/interop.rs and src/tools/tests/interop.rs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from sdk_types import TYPES, check_request
from servers import Recording


@pytest.fixture(scope="session")
def unit_tests() -> str:
    """The library's test program: BATON_UNIT_TESTS, or else the one that Cargo builds."""
    if given := os.environ.get("BATON_UNIT_TESTS"):
        return given
    build = ["cargo", "test", "--locked", "--lib", "--no-run", "--message-format=json"]
    messages = subprocess.check_output(build, cwd=Path(__file__).parents[2], text=True).splitlines()
    return str(next(path for line in messages if (path := json.loads(line).get("executable"))))


def run(program: str, module: str, **variables: str) -> None:
    command = [program, module, "--ignored", "--nocapture", "--test-threads=1"]
    done = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, timeout=900, check=False
    )
    print(done.stdout)
    assert done.returncode == 0
    assert "ok. 0 passed" not in done.stdout


def test_the_three_apis_against_llama_server(unit_tests: str, llama: Recording) -> None:
    run(unit_tests, "model::tests::interop", INTEROP_MODEL_URL=llama.url)
    assert {path for path, _ in llama.requests} == set(TYPES)


def test_mcp_against_the_official_sdk(unit_tests: str, mcp_shop: str) -> None:
    run(unit_tests, "tools::tests::interop", INTEROP_MCP_SERVER=mcp_shop)


@pytest.mark.parametrize("path", TYPES)
@pytest.mark.parametrize("fault", [{"role": "nobody"}, {"content": 1}, {"invented": True}])
def test_the_sdk_types_catch_a_fault(path: str, fault: dict[str, object]) -> None:
    def body(message: dict[str, object]) -> object:
        if path == "/v1/responses":
            return {"model": "m", "input": [message]}
        return {"model": "m", "max_tokens": 1, "messages": [message]}

    sound: dict[str, object] = {"role": "user", "content": "Hello"}
    check_request(path, body(sound))
    with pytest.raises(ValueError):
        check_request(path, body(sound | fault))
