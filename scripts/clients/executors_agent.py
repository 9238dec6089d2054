"""An `external-command` executor made of the official clients. They find the proxy by the usual variables.

It calls each API both ways, and goes on until it is refused. What it prints then is lost, so it leaves a
note in its `HOME`, and gives that as its result when it is started again.
"""

import json
import os
import sys
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

NOTE = Path.home() / "note.json"
MODEL = os.environ["TASKYARD_MODEL"]


def call_until_refused() -> None:
    # These take seconds to load, which the second start is spared.
    import anthropic
    import openai

    sent: list[object] = []
    gpt = openai.OpenAI(http_client=openai.DefaultHttpxClient(event_hooks={"request": [sent.append]}))
    claude = anthropic.Anthropic(
        http_client=anthropic.DefaultHttpxClient(event_hooks={"request": [sent.append]})
    )

    def chat() -> str | None:
        reply = gpt.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": "Hi"}])
        return reply.choices[0].message.content

    def chat_streamed() -> str:
        chunks = gpt.chat.completions.create(
            model=MODEL, messages=[{"role": "user", "content": "Hi"}], stream=True
        )
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)

    def responses() -> str:
        return gpt.responses.create(model=MODEL, input="Hi").output_text

    def responses_streamed() -> str:
        events = gpt.responses.create(model=MODEL, input="Hi", stream=True)
        return "".join(event.delta for event in events if event.type == "response.output_text.delta")

    def messages() -> str:
        reply = claude.messages.create(
            model=MODEL, max_tokens=100, messages=[{"role": "user", "content": "Hi"}]
        )
        return "".join(block.text for block in reply.content if block.type == "text")

    def messages_streamed() -> str:
        with claude.messages.stream(
            model=MODEL, max_tokens=100, messages=[{"role": "user", "content": "Hi"}]
        ) as stream:
            return stream.get_final_text()

    ways: list[Callable[[], str | None]] = [
        chat,
        chat_streamed,
        responses,
        responses_streamed,
        messages,
        messages_streamed,
    ]
    answers, refusals = {}, {}
    for way in cycle(ways):
        sent.clear()
        try:
            answers[way.__name__] = way()
        except (openai.APIStatusError, anthropic.APIStatusError) as error:
            refusals[way.__name__] = {"status": error.status_code, "requests": len(sent)}
        if len(refusals) == len(ways):
            NOTE.write_text(json.dumps({"answers": answers, "refusals": refusals}))
            sys.exit("refused")


if __name__ == "__main__":
    if not NOTE.exists():
        call_until_refused()
    print(NOTE.read_text())
