"""Calls models through stand-ins for Bedrock, Vertex AI and Azure. `scripts/try-clouds` runs it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import clouds_machines as machines
import clouds_sdks as sdks
from clouds_machines import Variables
from clouds_replies import (
    CACHED_TOKENS,
    FRESH_TOKENS,
    OUTPUT_TOKENS,
    TEXT,
    Answer,
    framed,
    message_events,
    whole,
)
from clouds_site import API_KEY, REGION, Clouds, Request
from rig import PATIENCE_SECONDS, Json, Refused, Server, eventually, serving

SONNET = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1"
WORKER_KEY = "a-worker-key-that-is-long-enough-too"
# Each provider's cloud, protocol and model. Those named `…-key` have an API key.
PROVIDERS = {
    "bedrock": ("bedrock", "anthropic", SONNET),
    "bedrock-profile": ("bedrock", "anthropic", PROFILE),
    "bedrock-key": ("bedrock", "anthropic", SONNET),
    "bedrock-chat": ("bedrock", "openai-chat", "openai.gpt-oss-120b-1:0"),
    "mantle": ("bedrock-mantle", "anthropic", "anthropic.claude-sonnet-5"),
    "mantle-responses": ("bedrock-mantle", "openai-responses", "openai.gpt-5.4"),
    "vertex": ("vertex", "anthropic", "claude-haiku-4-5@20251001"),
    "vertex-chat": ("vertex", "openai-chat", "google/gemini-2.5-pro"),
    "vertex-responses": ("vertex", "openai-responses", "deployed"),
    "azure": ("azure", "openai-responses", "deployed"),
    "azure-chat-key": ("azure", "openai-chat", "deployed"),
    "azure-claude": ("azure", "anthropic", "claude-haiku-4-5"),
    "azure-claude-key": ("azure", "anthropic", "claude-haiku-4-5"),
}
LISTED = {
    "bedrock-profile": {"base_model": SONNET},
    "vertex-responses": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10},
    "azure": {"base_model": "gpt-5.4"},
    "azure-chat-key": {"base_model": "gpt-5.4"},
}
# Microcents for a fresh, a cached and an output token. Bedrock's regional price is a tenth above Anthropic's.
RATES = {"bedrock": (330, 33, 1650), "vertex": (100, 10, 500), "azure": (250, 25, 1500)}
# It asks for a stream and for a whole reply, with a beta and a later version.
OUTSIDE_AGENT = """
import json, os, urllib.request
for stream in [True, False]:
    messages = [{"role": "user", "content": "Hi"}]
    body = {"model": os.environ["TASKYARD_MODEL"], "max_tokens": 50, "stream": stream, "messages": messages}
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-beta": "a-beta"}
    headers["anthropic-version"] = "2026-10-21"
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    print(urllib.request.urlopen(request).read().decode())
"""


def provider(clouds: Clouds, name: str) -> Json:
    cloud, protocol, model = PROVIDERS[name]
    written: Json = {"cloud": cloud, "protocol": protocol, "base_url": f"{clouds.url}/{cloud}"}
    written |= {"region": REGION} if cloud != "azure" else {}
    written |= {"project": "acme"} if cloud == "vertex" else {}
    written |= {"api_key_env": "CLOUD_KEY"} if name.endswith("-key") else {}
    return written | {"models": {model: LISTED.get(name, {})}}


def model_of(name: str) -> str:
    return f"{name}/{PROVIDERS[name][2]}"


def price_of(name: str) -> int:
    fresh, cached, output = RATES[name]
    return fresh * FRESH_TOKENS + cached * CACHED_TOKENS + output * OUTPUT_TOKENS


class Yard:
    def __init__(self, server: Server, clouds: Clouds) -> None:
        self.server, self.clouds, self.api = server, clouds, server.add_tenant()

    def run(self, model: str, **fields: Json) -> Json:
        """A task, once it has ended."""
        name, _, model = model.partition("/")
        self.api("PATCH", "/v1/settings", {"default_model": {"provider": name, "model": model}})
        filed = self.api("POST", "/v1/tasks", {"title": "Greet"} | fields)

        def look() -> Json:
            task = self.api("GET", f"/v1/tasks/{filed['id']}")
            return task["status"] in ["completed", "failed"] and task

        return eventually("the task's end", look)

    def check(self, model: str) -> Json:
        """What the server's `doctor` finds."""
        return of_model(self.server.operator("GET", f"/v1/diagnostics?{urlencode({'model': model})}"))

    def machine(self, name: str, variables: Variables) -> Variables:
        home = self.clouds.folder / name
        home.mkdir(exist_ok=True)
        usual = {"PATH": os.environ["PATH"], "HOME": str(home), "CLOUD_KEY": API_KEY}
        return usual | machines.bare(self.clouds) | variables

    def doctor(self, model: str, variables: Variables) -> Json:
        """On another machine, with the server's config file."""
        config = str(self.server.folder / "config.yaml")
        command = [self.server.binary, "doctor", "--json", "--config", config, "--model", model]
        environment = self.machine("laptop", variables)
        done = subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE_SECONDS)
        assert done.stdout, done.stderr
        return of_model(json.loads(done.stdout))

    @contextmanager
    def worker(self, label: str, key: str, variables: Variables) -> Iterator[None]:
        """It does all of the tenant's tasks meanwhile."""
        command = [self.server.binary, "worker", "--server", self.server.url, "--label", label]
        environment = self.machine(label, variables | {"TASKYARD_WORKER_KEY": key, "TASKYARD_LOG": "error"})
        assistant = self.api("GET", "/v1/agents/assistant")
        self.api("PUT", "/v1/agents/assistant", assistant | {"worker_labels": [label]})
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.terminate()
        assistant = self.api("GET", "/v1/agents/assistant")
        self.api("PUT", "/v1/agents/assistant", assistant | {"worker_labels": []})


def of_model(diagnostics: Json) -> Json:
    return next(finding for finding in diagnostics["findings"] if finding["check"] == "model")


def always(answer: Answer) -> Callable[[Request], Answer]:
    return lambda _: answer


def outline(request: Request) -> Json:
    scheme = request.headers.get("authorization", "").partition(" ")[0]
    headers = {name: request.headers.get(name) for name in ["anthropic-version", "content-type", "x-api-key"]}
    return request.target, scheme, request.scope[2:], headers, json.loads(request.body)


def credentials_are_renewed_when_they_are_due_and_not_before(yard: Yard) -> None:
    clouds = yard.clouds
    for name in RATES:
        # With less than half a minute left, they are due at once.
        for lifetime, issued in [(25, 1), (3600, 1), (3600, 0)]:
            clouds.lifetime, before = lifetime, clouds.issued
            finding = yard.check(model_of(name))
            assert (finding["status"], clouds.issued - before) == ("ok", issued), (finding, lifetime)


def our_requests_are_those_of_the_official_sdks(yard: Yard) -> None:
    clouds = yard.clouds
    for name, (_, protocol, model) in PROVIDERS.items():
        finding, ours = yard.check(model_of(name)), clouds.calls[-1]
        assert finding["status"] == "ok", finding
        body = json.loads(ours.body)
        if protocol == "anthropic":
            # The SDK is given what Anthropic itself would get, with its markers for the cache.
            yard.check("direct/claude-haiku-4-5")
            body = json.loads(clouds.calls[-1].body) | {"model": model}
            assert "cache_control" in body["system"][0], body
        assert sdks.send(clouds, provider(clouds, name), body), name
        assert outline(ours) == outline(clouds.calls[-1]), (outline(ours), outline(clouds.calls[-1]))


def each_kind_of_credential_is_found_and_their_lack_is_explained(yard: Yard) -> None:
    clouds = yard.clouds
    for name, kinds, remedy in [
        ("bedrock", machines.for_aws, "AWS_PROFILE"),
        ("vertex", machines.for_google, "GOOGLE_APPLICATION_CREDENTIALS"),
        ("azure", machines.for_azure, "AZURE_CLIENT_SECRET"),
    ]:
        for variables in kinds(clouds):
            finding = yard.doctor(model_of(name), variables)
            assert finding["status"] == "ok", (finding, list(variables))
        finding = yard.doctor(model_of(name), {})
        assert finding["status"] == "failed" and remedy in finding["detail"], finding
    finding = yard.doctor(model_of("azure"), machines.application(clouds) | {"AZURE_CLIENT_SECRET": "stale"})
    assert "AADSTS7000215" in finding["detail"], finding


def a_task_costs_the_clouds_price_and_revoked_credentials_cost_nothing(yard: Yard) -> None:
    clouds = yard.clouds
    for name in RATES:
        if name == "azure":
            clouds.tokens.clear()
        task = yard.run(model_of(name))
        assert (task["result"], task["cost_microcents"]) == (TEXT, price_of(name)), task
        calls = yard.api("GET", f"/v1/ledger?task_id={task['id']}")["items"]
        assert sum(call["cost_microcents"] for call in calls) == price_of(name), calls
        assert len(calls) == (2 if name == "azure" else 1), calls


def errors_have_their_class_and_hold_no_token(yard: Yard) -> None:
    clouds = yard.clouds

    def quote(request: Request) -> Answer:
        return whole({"Message": f"Not authorized: {request.headers['x-amz-security-token']}"}, 403)

    unbilled = {"error": {"message": "Enable billing.", "details": [{"reason": "BILLING_DISABLED"}]}}
    for name, mishap, code in [
        ("bedrock", quote, "provider_auth"),
        (
            "bedrock",
            always(whole({"message": "Input is too long for requested model."}, 400)),
            "context_overflow",
        ),
        ("bedrock", always(framed([], "validationException")), "validation"),
        ("vertex", always(whole(unbilled, 403)), "provider_quota"),
        ("azure", always(whole({"error": {"code": "content_filter"}}, 400)), "content_filter"),
    ]:
        clouds.mishaps = [mishap]
        task = yard.run(model_of(name))
        assert (task["error"]["code"], task["cost_microcents"]) == (code, 0), task
        assert "canary" not in json.dumps(task), task

    clouds.mishaps = [always(framed(message_events(False)[:1], "throttlingException"))]
    task = yard.run(model_of("bedrock"))
    assert (task["result"], task["cost_microcents"], clouds.mishaps) == (TEXT, price_of("bedrock"), []), task


def an_outside_agent_gets_bedrocks_frames_as_anthropics_events(yard: Yard) -> None:
    task = yard.run(model_of("bedrock"), executor="outside")
    assert "event: message_stop" in task["result"] and task["cost_microcents"] == 2 * price_of("bedrock"), (
        task
    )
    streamed, plain = yard.clouds.calls[-2:]
    assert streamed.target.endswith("/invoke-with-response-stream") and plain.target.endswith("/invoke")
    assert json.loads(plain.body)["anthropic_beta"] == ["a-beta"] and "anthropic-beta" not in plain.headers
    assert json.loads(plain.body)["anthropic_version"] == "2026-10-21"


def a_tenants_own_provider_has_only_its_own_key(yard: Yard) -> None:
    clouds = yard.clouds
    own = {
        "protocol": "openai-chat",
        "base_url": f"{clouds.url}/bedrock/openai/v1",
        "models": {"m": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 1}},
    }
    try:
        yard.api("PUT", "/v1/providers/own", own | {"cloud": "bedrock"})
    except Refused as refusal:
        assert "cloud" in str(refusal), refusal
    else:
        raise AssertionError("a tenant's provider was given a cloud")
    yard.api("PUT", "/v1/providers/own", own)
    assert yard.run("own/m")["error"]["code"] == "provider_auth"
    assert not {"authorization", "x-amz-security-token"} & clouds.calls[-1].headers.keys()
    yard.api("PUT", "/v1/secrets/bedrock", {"value": API_KEY, "hosts": ["127.0.0.1"]})
    yard.api("PUT", "/v1/providers/own", own | {"api_key_secret": "bedrock"})
    assert yard.run("own/m")["result"] == TEXT


def a_worker_signs_with_its_own_credentials_and_a_tenants_worker_is_refused(yard: Yard) -> None:
    clouds = yard.clouds
    keys = next(machines.for_aws(clouds))
    with yard.worker("shared", WORKER_KEY, keys):
        assert yard.run(model_of("bedrock"))["result"] == TEXT
        assert clouds.calls[-1].scope[0] == keys["AWS_ACCESS_KEY_ID"]
    tenants_key = yard.server.cli(yard.server.operator, "tenants", "worker-key", "trial")["key"]
    with yard.worker("theirs", tenants_key, keys):
        task = yard.run(model_of("bedrock"))
        assert "`workers.lent_providers`" in task["error"]["message"], task


STORIES = [
    # First, while the server has no credentials.
    credentials_are_renewed_when_they_are_due_and_not_before,
    our_requests_are_those_of_the_official_sdks,
    each_kind_of_credential_is_found_and_their_lack_is_explained,
    a_task_costs_the_clouds_price_and_revoked_credentials_cost_nothing,
    errors_have_their_class_and_hold_no_token,
    an_outside_agent_gets_bedrocks_frames_as_anthropics_events,
    a_tenants_own_provider_has_only_its_own_key,
    a_worker_signs_with_its_own_credentials_and_a_tenants_worker_is_refused,
]


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clouds = Clouds(folder)
        direct = {"protocol": "anthropic", "base_url": f"{clouds.url}/direct"}
        outside = {
            "kind": "external-command",
            "command": [sys.executable, "-c", OUTSIDE_AGENT],
            "read_only_paths": [sys.prefix, sys.base_prefix],
        }
        config = {
            "providers": {name: provider(clouds, name) for name in PROVIDERS} | {"direct": direct},
            "executors": {"outside": outside},
        }
        variables = {"HOME": str(folder / "home"), "CLOUD_KEY": API_KEY, "TASKYARD_WORKER_KEY": WORKER_KEY}
        variables |= machines.with_metadata_at(clouds.url)
        with serving(binary, folder, "", config=config, variables=variables) as server:
            yard = Yard(server, clouds)
            for story in STORIES:
                began = time.monotonic()
                story(yard)
                print(f"{story.__name__.replace('_', ' ')} ({time.monotonic() - began:.1f} s)", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
