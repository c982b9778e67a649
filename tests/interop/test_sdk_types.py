"""The check that test_llama.py relies on can fail."""

import pytest

from sdk_types import TYPES, check_request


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
