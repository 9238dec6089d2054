"""A scripted model that speaks the three protocols, streamed or not, and keeps its own bill."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from rig import Json, listen

INPUT_USD_PER_MTOK, OUTPUT_USD_PER_MTOK = 1, 10
MICROCENTS_PER_USD = 100_000_000
BYTES_PER_TOKEN = 4
OUTPUT_TOKENS = 20


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json


Reply = str | Call
# The whole answer, and the same as a stream's events.
Forms = tuple[Json, list[Json]]


def chat(reply: Reply, id: str, input_tokens: int) -> Forms:
    message: Json = {"role": "assistant", "content": reply}
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": id, "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "finish_reason": "tool_calls" if isinstance(reply, Call) else "stop"}
    usage = {"prompt_tokens": input_tokens, "completion_tokens": OUTPUT_TOKENS}
    head = {"id": id, "model": "m", "created": 0}
    chunk = head | {"object": "chat.completion.chunk"}
    return (
        head | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": usage},
        [chunk | {"choices": [choice | {"delta": message}]}, chunk | {"choices": [], "usage": usage}],
    )


def responses(reply: Reply, id: str, input_tokens: int) -> Forms:
    item: Json = {"type": "message", "id": id, "role": "assistant", "content": []}
    events: list[Json] = []
    if isinstance(reply, Call):
        arguments = json.dumps(reply.arguments)
        item = {"type": "function_call", "call_id": id, "name": reply.tool, "arguments": arguments}
    else:
        events += [
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": reply},
        ]
        item = item | {"content": [{"type": "output_text", "text": reply, "annotations": []}]}
    total = input_tokens + OUTPUT_TOKENS
    usage = {"input_tokens": input_tokens, "output_tokens": OUTPUT_TOKENS, "total_tokens": total}
    whole = {
        "id": id,
        "object": "response",
        "model": "m",
        "status": "completed",
        "output": [item],
        "usage": usage,
    }
    return whole, [
        *events,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def messages(reply: Reply, id: str, input_tokens: int) -> Forms:
    block: Json
    if isinstance(reply, Call):
        block, stop = {"type": "tool_use", "id": id, "name": reply.tool, "input": reply.arguments}, "tool_use"
        empty = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, stop = {"type": "text", "text": reply}, "end_turn"
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": input_tokens, "output_tokens": OUTPUT_TOKENS}
    head = {"id": id, "type": "message", "role": "assistant", "model": "m"}
    return head | {"content": [block], "stop_reason": stop, "usage": usage}, [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def frames(events: list[Json]) -> Iterator[str]:
    for event in events:
        yield (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
    if "choices" in events[-1]:
        yield "data: [DONE]\n\n"


def input_tokens_of(body: bytes) -> int:
    return len(body) // BYTES_PER_TOKEN


def charge_for(body: bytes) -> int:
    """In micro-cents."""
    microdollars = input_tokens_of(body) * INPUT_USD_PER_MTOK + OUTPUT_TOKENS * OUTPUT_USD_PER_MTOK
    return microdollars * MICROCENTS_PER_USD // 1_000_000


class BillingModel:
    """The model `m` of three providers, each of which is named after its protocol."""

    def __init__(self) -> None:
        self.follow(lambda _: "Done.")
        price = {"input_usd_per_mtok": INPUT_USD_PER_MTOK, "output_usd_per_mtok": OUTPUT_USD_PER_MTOK}
        self.providers = {
            protocol: {
                "protocol": protocol,
                "base_url": listen(partial(self.answer, forms), "text/event-stream"),
                "models": {"m": price},
            }
            for protocol, forms in [
                ("openai-chat", chat),
                ("openai-responses", responses),
                ("anthropic", messages),
            ]
        }

    def follow(self, script: Callable[[str], Reply]) -> None:
        """Starts a new bill. `script` is given each request's body."""
        self.script = script
        self.charges: list[int] = []

    @property
    def bill(self) -> int:
        """In micro-cents."""
        return sum(self.charges)

    def answer(self, forms: Callable[[Reply, str, int], Forms], body: bytes, _: dict[str, str]) -> Json:
        self.charges.append(charge_for(body))
        whole, events = forms(self.script(body.decode()), f"call_{len(self.charges)}", input_tokens_of(body))
        return "".join(frames(events)) if json.loads(body).get("stream") else whole
