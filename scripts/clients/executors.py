"""Runs Codex and the official model clients under a cap. `scripts/try-executors` runs it."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from billing_model import MICROCENTS_PER_USD, BillingModel, Call, Reply
from rig import Api, Json, eventually, serving

REPO = "acme/api"
ENDED = ["completed", "failed", "cancelled"]


class Yard:
    def __init__(self, api: Api, model: BillingModel, origin: Path) -> None:
        self.api, self.model, self.origin = api, model, origin
        origin.mkdir()
        (origin / "answer").write_text("41\n")
        self.git("init", "-q", "-b", "main")
        self.git("add", ".")
        self.git("-c", "user.name=Trial", "-c", "user.email=trial@example.com", "commit", "-qm", "Begin")
        api("PUT", f"/v1/repos/{REPO}", {"url": str(origin), "verify": ["grep -x 42 answer"]})
        settings = {
            "default_model": {"provider": "openai-responses", "model": "m"},
            "external_actions": {"push": "allow"},
            "loop_engineering": {"enabled": True, "allowed_repos": [REPO], "human_gates": []},
        }
        api("PATCH", "/v1/settings", settings)
        others = [{"provider": provider, "model": "m"} for provider in ["openai-chat", "anthropic"]]
        assistant = api("GET", "/v1/agents/assistant")
        api("PUT", "/v1/agents/assistant", assistant | {"max_tokens": 100, "fallback_chain": others})

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", "-C", self.origin, *arguments], text=True)

    def file(self, executor: str, budget_usd: float) -> Json:
        return self.api(
            "POST", "/v1/tasks", {"title": "Work", "executor": executor, "budget_usd": budget_usd}
        )

    def ended(self, task: Json) -> Json:
        def look() -> Json:
            now = self.api("GET", f"/v1/tasks/{task['id']}")
            return now["status"] in ENDED and now

        return eventually("the task's end", look)

    def approval(self, task: Json) -> Json:
        def look() -> Json:
            now = self.api("GET", f"/v1/tasks/{task['id']}")
            assert now["status"] not in ENDED, now
            return self.api("GET", "/v1/approvals?status=pending")["items"]

        return eventually("an approval", look)[0]


def codex_fixes_a_ticket_and_the_run_costs_what_the_model_billed(yard: Yard) -> None:
    def script(request: str) -> Reply:
        if "You review one change" in request:
            return Call("submit_review", {"approved": True, "findings": "Looks right."})
        if "You resolve one ticket" not in request:
            return "Write 42."
        # Only the command's output has this word whole.
        if "rewritten" in request:
            return "Fixed."
        return Call("exec_command", {"cmd": "echo 42 > answer && printf 're%s' written"})

    yard.model.follow(script)
    ticket = {"id": "412", "title": "The answer is wrong"}
    filed = yard.api("POST", "/internal/loop-runs", {"repo": REPO, "ticket": ticket, "executor": "codex-sdk"})
    yard.ended(filed)

    run = yard.api("GET", f"/v1/loop-runs/{filed['id']}")
    assert run["status"] == "done" and run["verification"]["passed"], run
    assert yard.git("show", f"{run['branch']}:answer") == "42\n"
    assert run["cost_microcents"] == yard.model.bill, (run, yard.model.charges)
    [stage] = yard.api("GET", f"/v1/tasks?parent_id={run['id']}&assigned_to=developer")["items"]
    *_, call, result, last = yard.api("GET", f"/v1/tasks/{stage['id']}/messages")["items"]
    assert "exec_command" in json.dumps(call) and "rewritten" in result["content"], (call, result)
    assert stage["result"] == last["content"] == "Fixed.", stage


def codex_with_a_model_that_never_stops_is_stopped_by_the_cap(yard: Yard) -> None:
    cap_usd = 0.08
    yard.model.follow(lambda _: Call("exec_command", {"cmd": "echo x >> tally"}))
    yard.api("PATCH", "/v1/settings", {"budget": {"on_exceed": "fail"}})
    task = yard.ended(yard.file("codex-sdk", cap_usd))

    assert task["error"]["code"] == "budget_exceeded", task
    assert len(yard.model.charges) > 2, yard.model.charges
    assert task["cost_microcents"] == yard.model.bill <= cap_usd * MICROCENTS_PER_USD, (task, yard.model.bill)
    print(f"  {len(yard.model.charges)} calls, billed ${yard.model.bill / MICROCENTS_PER_USD} of ${cap_usd}")


def the_official_clients_work_streamed_and_not_and_do_not_retry_at_the_cap(yard: Yard) -> None:
    cap_usd = 0.005
    yard.model.follow(lambda _: "Hello.")
    yard.api("PATCH", "/v1/settings", {"budget": {"on_exceed": "pause_for_approval"}})
    task = yard.file("clients", cap_usd)
    approval = yard.approval(task)
    assert approval["kind"] == "budget", approval
    yard.api("POST", f"/v1/approvals/{approval['id']}/approve")
    task = yard.ended(task)

    assert task["status"] == "completed", task
    ways = [api + form for api in ["chat", "responses", "messages"] for form in ["", "_streamed"]]
    note = json.loads(task["result"])
    assert note["answers"] == dict.fromkeys(ways, "Hello."), note
    assert note["refusals"] == dict.fromkeys(ways, {"status": 402, "requests": 1}), note
    assert task["cost_microcents"] == yard.model.bill <= cap_usd * MICROCENTS_PER_USD, (task, yard.model.bill)


STORIES = [
    codex_fixes_a_ticket_and_the_run_costs_what_the_model_billed,
    codex_with_a_model_that_never_stops_is_stopped_by_the_cap,
    the_official_clients_work_streamed_and_not_and_do_not_retry_at_the_cap,
]


def main(binary: str, node_modules: str) -> None:
    model, agent = BillingModel(), Path(__file__).resolve().with_name("executors_agent.py")
    executors = {
        "codex-sdk": {"command": [f"{node_modules}/.bin/codex"], "read_only_paths": [node_modules]},
        "clients": {
            "kind": "external-command",
            "command": [sys.executable, str(agent)],
            "read_only_paths": [sys.prefix, sys.base_prefix, str(agent.parent)],
        },
    }
    config = {"providers": model.providers, "executors": executors}
    with tempfile.TemporaryDirectory() as folder, serving(binary, Path(folder), "", config=config) as server:
        origin = Path(folder, "origin")
        tenant = server.operator("POST", "/v1/tenants", {"id": "trial", "local_paths": [str(origin)]})
        yard = Yard(Api(server.url, tenant["admin_key"]), model, origin)
        for story in STORIES:
            began = time.monotonic()
            story(yard)
            print(f"{story.__name__.replace('_', ' ')} ({time.monotonic() - began:.1f} s)", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
