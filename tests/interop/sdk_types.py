"""Checks requests against the types in the official `openai` and `anthropic` packages, and writes answers with them."""

import json
from collections.abc import Iterable
from functools import cache

from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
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


def tool_call(api: str, call_id: str, name: str, arguments: dict[str, object]) -> str:
    """The body of an answer in which a model calls a tool."""
    common = {"id": f"answer_{call_id}", "model": "prepared"}
    function = {"name": name, "arguments": json.dumps(arguments)}
    if api == "openai-chat":
        message = {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
        choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
        chat = {"object": "chat.completion", "created": 0, "choices": [choice]}
        return ChatCompletion.model_validate(common | chat).to_json()
    if api == "openai-responses":
        output = [{"type": "function_call", "call_id": call_id, **function}]
        response = {"object": "response", "created_at": 0, "status": "completed", "output": output}
        echoed = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        return Response.model_validate(common | response | echoed).to_json()
    content = [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]
    usage = {"input_tokens": 0, "output_tokens": 0}
    said = {"type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use", "usage": usage}
    return Message.model_validate(common | said).to_json()
