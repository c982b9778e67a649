"""Checks a request's body against the types in the official `openai` and `anthropic` packages."""

from collections.abc import Iterable
from functools import cache

from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

TYPES: dict[str, type] = {
    "/v1/chat/completions": CompletionCreateParamsNonStreaming,
    "/v1/responses": ResponseCreateParamsNonStreaming,
    "/v1/messages": MessageCreateParamsNonStreaming,
}


@cache
def adapter(path: str) -> TypeAdapter[object]:
    return TypeAdapter(TYPES[path])


def check_request(path: str, body: object) -> None:
    """Raises ValueError for a wrong type, a missing field, or a field that the SDK does not know."""
    if written_out(adapter(path).validate_python(body)) != body:
        raise ValueError("the request has a field that the SDK does not know, or a value that had to be converted")


def written_out(value: object) -> object:
    """Pydantic checks an `Iterable` field only as it is read."""
    if isinstance(value, dict):
        return {key: written_out(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [written_out(item) for item in value]
    return value
