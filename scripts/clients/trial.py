"""Starts a server, and uses it with clients that others wrote. `scripts/try-clients` runs it."""

import base64
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

OPERATOR_KEY = "an-operator-key-that-is-long-enough"
SIGNING_KEY = "whsec_" + base64.b64encode(os.urandom(32)).decode()
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]

deliveries: queue.Queue[tuple[bytes, dict[str, str]]] = queue.Queue()


class Outside(BaseHTTPRequestHandler):
    """A webhook's receiver, and a model that runs one command."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if self.path == "/hook":
            deliveries.put((body, dict(self.headers)))
            return
        function = {"name": "run_command", "arguments": '{"command": "echo made > proof"}'}
        is_first = json.loads(body)["messages"][-1]["role"] == "user"
        delta = (
            {"tool_calls": [{"index": 0, "id": "a", "function": function}]}
            if is_first
            else {"content": "Done."}
        )
        usage = {"prompt_tokens": 10, "completion_tokens": 10}
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def call(url: str, key: str, method: str = "GET", body: object = None) -> str:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"authorization": f"Bearer {key}"}, method=method)
    with urllib.request.urlopen(request) as response:
        return str(response.read().decode())


def try_webhooks(url: str, key: str, outside: str) -> None:
    call(f"{url}/v1/secrets/signing", key, "PUT", {"value": SIGNING_KEY})
    webhook = {"url": f"{outside}/hook", "types": ["approval.requested"], "secret": "signing"}
    call(f"{url}/v1/webhooks/trial", key, "PUT", webhook)
    call(f"{url}/v1/settings", key, "PATCH", {"autonomy": {"level": "supervised"}})
    task = json.loads(call(f"{url}/v1/tasks", key, "POST", {"title": "Ask me, s'il vous plaît"}))

    event = Webhook(SIGNING_KEY).verify(*deliveries.get(timeout=60))
    call(f"{url}/v1/approvals/{event['data']['approval_id']}/approve", key, "POST")
    assert json.loads(call(f"{url}/v1/tasks/{task['id']}?wait=60", key))["status"] == "completed"
    print("standardwebhooks verified a delivery")


def try_metrics(url: str) -> None:
    families = list(text_string_to_metric_families(call(f"{url}/metrics", OPERATOR_KEY)))
    kinds = {family.name: family.type for family in families}
    assert len(kinds) == len(families), "a metric is declared twice"
    wanted = {
        "taskyard_queue_depth": "gauge",
        "taskyard_tasks_ended": "counter",
        "taskyard_engine_commit_seconds": "histogram",
    }
    assert wanted.items() <= kinds.items(), kinds
    print(f"prometheus_client read {len(families)} metrics")


def fuzz(url: str, key: str, examples: str, folder: str, *options: str) -> None:
    program = Path(sys.executable).with_name("schemathesis")
    document = Path("openapi.yaml").absolute()
    common = [
        "--url",
        url,
        "--header",
        f"Authorization: Bearer {key}",
        "--checks",
        ",".join(CHECKS),
        "--seed",
        "1",
    ]
    subprocess.run(
        [program, "run", document, *common, "--max-examples", examples, *options], cwd=folder, check=True
    )


def try_everything(url: str, outside: str, examples: str, folder: str) -> None:
    terms = {"id": "trial", "private_ranges": ["127.0.0.1/32"]}
    key = json.loads(call(f"{url}/v1/tenants", OPERATOR_KEY, "POST", terms))["admin_key"]
    try_webhooks(url, key, outside)
    try_metrics(url)
    # A stream never ends, and the fuzzer would revoke its own key, so keys are revoked last.
    fuzz(
        url,
        key,
        examples,
        folder,
        "--exclude-path-regex",
        r"^/v1/(events/stream|keys/|tenants|diagnostics)|^/metrics",
    )
    call(f"{url}/v1/settings", key)
    fuzz(url, key, examples, folder, "--include-path-regex", "^/v1/keys")
    fuzz(
        url,
        OPERATOR_KEY,
        examples,
        folder,
        "--include-path-regex",
        "^/v1/(tenants|stop|diagnostics)|^/metrics",
    )


def main(binary: str, examples: str) -> None:
    site = ThreadingHTTPServer(("127.0.0.1", 0), Outside)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    outside = f"http://127.0.0.1:{site.server_port}"
    models = {"m": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10}}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        config.write_text(
            json.dumps(
                {"providers": {"stub": {"protocol": "openai-chat", "base_url": outside, "models": models}}}
            )
        )
        serve = [
            binary,
            "serve",
            "--json",
            "--listen",
            "127.0.0.1:0",
            "--config",
            str(config),
            "--data-dir",
            f"{folder}/data",
        ]
        environment = {
            "PATH": os.environ["PATH"],
            "TASKYARD_OPERATOR_KEY": OPERATOR_KEY,
            "TASKYARD_LOG": "error",
        }
        with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                try_everything(json.loads(server.stdout.readline())["url"], outside, examples, folder)
            finally:
                server.terminate()
        assert server.returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
