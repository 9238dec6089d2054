"""A model's reply in each protocol, and Bedrock's framing of it."""

import base64
import json
import struct
import zlib
from dataclasses import dataclass, field

from rig import Json

FRESH_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 1000, 10
TEXT = "Hello."
ARGUMENTS = json.dumps({"command": "ls"})


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


def whole(body: Json, status: int = 200, **headers: str) -> Answer:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer(status, json.dumps(body).encode(), {"content-type": "application/json"} | named)


def server_sent(events: list[Json]) -> Answer:
    text = "".join(f"event: {it.get('type', 'message')}\ndata: {json.dumps(it)}\n\n" for it in events)
    return Answer(200, text.encode(), {"content-type": "text/event-stream"})


def frame(headers: dict[str, str], payload: Json) -> bytes:
    def sealed(content: bytes) -> bytes:
        return content + struct.pack(">I", zlib.crc32(content))

    head = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in (headers | {":content-type": "application/json"}).items()
    )
    body = json.dumps(payload).encode()
    return sealed(sealed(struct.pack(">II", 16 + len(head) + len(body), len(head))) + head + body)


def framed(events: list[Json], exception: str | None = None) -> Answer:
    chunks = [{"bytes": base64.b64encode(json.dumps(event).encode()).decode()} for event in events]
    frames = [frame({":message-type": "event", ":event-type": "chunk"}, chunk) for chunk in chunks]
    if exception:
        frames.append(frame({":message-type": "exception", ":exception-type": exception}, {"message": "No."}))
    return Answer(200, b"".join(frames), {"content-type": "application/vnd.amazon.eventstream"})


def message() -> Json:
    usage = {
        "input_tokens": FRESH_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
    }
    content = [{"type": "text", "text": TEXT}]
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "end_turn",
        "usage": usage,
    }


def message_events(calls_tool: bool) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": TEXT}
    if calls_tool:
        block = {"type": "tool_use", "id": "a", "name": "run_command", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": ARGUMENTS}
    return [
        {"type": "message_start", "message": message() | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        },
        {"type": "message_stop"},
    ]


def chat_events(calls_tool: bool) -> list[Json]:
    call = {"index": 0, "id": "a", "function": {"name": "run_command", "arguments": ARGUMENTS}}
    usage = {
        "prompt_tokens": FRESH_TOKENS + CACHED_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
    }
    delta = {"tool_calls": [call]} if calls_tool else {"content": TEXT}
    return [
        # Azure begins with its verdict on the prompt.
        {"choices": [], "model": "", "prompt_filter_results": []},
        {"choices": [{"delta": delta, "finish_reason": "stop"}]},
        {"choices": [], "usage": usage},
    ]


def response_events(calls_tool: bool) -> list[Json]:
    call = {"type": "function_call", "call_id": "a", "name": "run_command", "arguments": ARGUMENTS}
    said = {"type": "message", "content": [{"type": "output_text", "text": TEXT}]}
    usage = {
        "input_tokens": FRESH_TOKENS + CACHED_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
    }
    response = {"status": "completed", "output": [call if calls_tool else said], "usage": usage}
    return [{"type": "response.completed", "response": response}]
