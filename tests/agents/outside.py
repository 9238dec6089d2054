"""An outside agent that runs the commands which its model asks for. With --acp it asks leave for each."""

import json
import os
import subprocess
import sys
import urllib.request


def ask_model(messages):
    body = {"model": os.environ["TASKYARD_MODEL"], "messages": messages, "stream": True}
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    text, calls = "", []
    for line in urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)):
        for choice in json.loads(line[6:])["choices"] if line.startswith(b"data: ") else []:
            text += choice["delta"].get("content", "")
            calls += choice["delta"].get("tool_calls", [])
    return text, calls


def work(brief, may_run):
    messages = [{"role": "system", "content": "An outside agent."}, {"role": "user", "content": brief}]
    while True:
        text, calls = ask_model(messages)
        if not calls:
            return text
        messages.append({"role": "assistant", "content": text, "tool_calls": calls})
        for call in calls:
            command = json.loads(call["function"]["arguments"])["command"]
            said = subprocess.getoutput(command) if may_run(command) else "Refused."
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": said})


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(**fields):
    send(method="session/update", params={"sessionId": "s", "update": fields})


def is_permitted(command, kind="execute"):
    given = {"command": command, "call_id": os.urandom(4).hex()}
    update(sessionUpdate="tool_call", toolCallId="t", kind=kind, title=command, rawInput=given)
    options = [{"optionId": name, "kind": name} for name in ["allow_always", "allow_once", "reject_once"]]
    send(
        id=0,
        method="session/request_permission",
        params={"toolCall": {"toolCallId": "t"}, "options": options},
    )
    return json.loads(input())["result"]["outcome"]["optionId"] == "allow_once"


def speak_acp():
    for result in [{"protocolVersion": 1}, {"sessionId": "s"}]:
        send(id=json.loads(input())["id"], result=result)
    prompt = json.loads(input())
    looked = [{"type": "content", "content": {"type": "text", "text": "Nothing yet."}}]
    update(
        sessionUpdate="tool_call",
        toolCallId="l",
        kind="read",
        title="Look",
        status="completed",
        content=looked,
    )
    # The answer shows that the update was read, which a request to the model could otherwise overtake.
    assert is_permitted("Look again", "read")
    text = work(prompt["params"]["prompt"][0]["text"], is_permitted)
    update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})
    send(id=prompt["id"], result={"stopReason": "end_turn"})
    sys.stdin.read()


if "--acp" in sys.argv:
    speak_acp()
else:
    print(work(sys.stdin.read(), lambda _: True))
