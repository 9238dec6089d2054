"""Starts a server, and uses it with clients that others wrote. `scripts/try-clients` runs it."""

import base64
import os
import queue
import subprocess
import sys
import tempfile
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from rig import PATIENCE_SECONDS, Api, Json, listen, say, scripted_model, serving, use
from standardwebhooks import Webhook

SIGNING_KEY = "whsec_" + base64.b64encode(os.urandom(32)).decode()
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def run_one_command(messages: list[Json]) -> Json:
    is_first = messages[-1]["role"] == "user"
    return use("run_command", command="echo made > proof") if is_first else say("Done.")


def try_webhooks(team: Api) -> None:
    deliveries: queue.Queue[tuple[bytes, dict[str, str]]] = queue.Queue()

    def receive(body: bytes, headers: dict[str, str]) -> str:
        deliveries.put((body, headers))
        return ""

    team("PUT", "/v1/secrets/signing", {"value": SIGNING_KEY})
    webhook = {"url": listen(receive), "types": ["approval.requested"], "secret": "signing"}
    team("PUT", "/v1/webhooks/trial", webhook)
    team("PATCH", "/v1/settings", {"autonomy": {"level": "supervised"}})
    task = team("POST", "/v1/tasks", {"title": "Ask me, s'il vous plaît"})

    event = Webhook(SIGNING_KEY).verify(*deliveries.get(timeout=PATIENCE_SECONDS))
    team("POST", f"/v1/approvals/{event['data']['approval_id']}/approve")
    assert team("GET", f"/v1/tasks/{task['id']}?wait={PATIENCE_SECONDS}")["status"] == "completed"
    print("standardwebhooks verified a delivery")


def try_metrics(operator: Api) -> None:
    families = list(text_string_to_metric_families(operator("GET", "/metrics")))
    kinds = {family.name: family.type for family in families}
    assert len(kinds) == len(families), "a metric is declared twice"
    wanted = {
        "taskyard_queue_depth": "gauge",
        "taskyard_tasks_ended": "counter",
        "taskyard_engine_commit_seconds": "histogram",
    }
    assert wanted.items() <= kinds.items(), kinds
    print(f"prometheus_client read {len(families)} metrics")


def try_fuzzing(team: Api, operator: Api, examples: str, folder: str) -> None:
    def fuzz(user: Api, *paths: str) -> None:
        program = [Path(sys.executable).with_name("schemathesis"), "run", Path("openapi.yaml").absolute()]
        target = ["--url", user.url, "--header", f"Authorization: Bearer {user.key}"]
        effort = ["--checks", ",".join(CHECKS), "--seed", "1", "--max-examples", examples]
        subprocess.run([*map(str, program), *target, *effort, *paths], cwd=folder, check=True)

    # A stream never ends, and the fuzzer writes no archives.
    # It would revoke its own key, so keys are revoked last.
    fuzz(team, "--exclude-path-regex", r"^/v1/(events/stream|squads$|keys/|tenants|diagnostics)|^/metrics")
    team("GET", "/v1/settings")
    fuzz(team, "--include-path-regex", "^/v1/keys")
    fuzz(operator, "--include-path-regex", "^/v1/(tenants|stop|diagnostics)|^/metrics")


def main(binary: str, examples: str) -> None:
    model_url = scripted_model(run_one_command)
    with tempfile.TemporaryDirectory() as folder, serving(binary, Path(folder), model_url) as server:
        team = server.add_tenant()
        try_webhooks(team)
        try_metrics(server.operator)
        try_fuzzing(team, server.operator, examples, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
