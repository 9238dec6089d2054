"""Two tenants' clients, who go on through every fault and note what they were told."""

import itertools
import json
import random
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from billing_model import MICROCENTS_PER_USD, OUTPUT_TOKENS
from cluster_site import OUTSIDE, REQUEST_SECONDS, Site
from cluster_world import World
from rig import Json, eventually
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

FILERS = 3
# In micro-cents: room for one call's worst case, and then a little more whenever that is used up.
FIRST_CAP, CAP_STEP = 1_000_000, 300_000
AGENT = {
    "system_prompt": "Work.",
    "tools": ["http_request", "run_command"],
    "allowed_command_globs": ["*"],
    "allowed_domains": [OUTSIDE],
    "credentials": [{"host": OUTSIDE, "header": "Authorization", "secret": "site"}],
    # What the model always writes, so that a hold has little slack to hide an overshoot in.
    "max_tokens": OUTPUT_TOKENS,
}


class Tenant:
    def __init__(self, site: Site, name: str) -> None:
        self.name, self.api, self.numbers = name, site.add_tenant(name), itertools.count()
        # By idempotency key: the route, the body and the answer.
        self.acknowledged: dict[str, tuple[str, Json, Json]] = {}
        self.heard: list[Json] = []
        self.api("PUT", "/v1/secrets/site", {"value": "canary-site-token", "hosts": [OUTSIDE]})
        self.api("PUT", "/v1/agents/assistant", AGENT)

    def next_title(self, kind: str) -> str:
        return f"{self.name}-{kind}-{next(self.numbers)}"

    def post(self, path: str, body: Json, once: str) -> Json:
        self.acknowledged[once] = (path, body, self.api("POST", path, body, once))
        return self.acknowledged[once][2]

    def file(self, kind: str) -> Json:
        title = self.next_title(kind)
        return self.post("/v1/tasks", {"title": title}, title)

    def work(self) -> None:
        self.api.finished(self.file("task"))

    def listen(self) -> None:
        """At any server, from the last event heard, until the socket closes or falls silent."""
        url = random.choice(self.api.servers).url.replace("http", "ws")
        after, key = self.heard[-1]["seq"] if self.heard else 0, {"authorization": f"Bearer {self.api.key}"}
        try:
            with connect(
                f"{url}/v1/events/ws?after={after}",
                additional_headers=key,
                open_timeout=REQUEST_SECONDS,
                close_timeout=0,
            ) as socket:
                while True:
                    self.heard.append(json.loads(socket.recv(timeout=1)))
        except (OSError, WebSocketException):
            pass


class Load:
    def __init__(self, site: Site, world: World) -> None:
        self.world, self.origin = world, site.folder / "origin"
        self.open, self.capped = self.tenants = Tenant(site, "open"), Tenant(site, "capped")
        self.filing_ends, self.all_ends = threading.Event(), threading.Event()
        self.threads = ThreadPoolExecutor(max_workers=32)
        self.add_repository()
        self.raise_cap(FIRST_CAP)

        self.filers = [self.repeat(it.work, 0, self.filing_ends) for it in self.tenants * FILERS]
        self.filers.append(self.repeat(self.resolve_ticket, 0, self.filing_ends))
        self.raiser = self.repeat(self.raise_a_met_cap, 0.5, self.filing_ends)
        self.others = [self.repeat(it.listen, 0.05, self.all_ends) for it in self.tenants]
        self.others += [self.repeat(partial(self.decide, it), 0.1, self.all_ends) for it in self.tenants]

    def repeat(self, action: Callable[[], None], pause: float, end: threading.Event) -> Future[None]:
        def loop() -> None:
            while not end.wait(pause):
                action()

        return self.threads.submit(loop)

    def git(self, *arguments: str) -> str:
        git = ["git", "-c", "user.name=Trial", "-c", "user.email=trial@localhost", *arguments]
        return subprocess.check_output(git, cwd=self.origin, text=True).strip()

    def add_repository(self) -> None:
        self.origin.mkdir()
        (self.origin / "answer").write_text("41\n")
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "--message=Begin")
        self.open.api("PUT", "/v1/repos/acme/api", {"url": str(self.origin), "verify": ["grep 42 answer"]})
        runs = {"enabled": True, "allowed_repos": ["acme/api"], "human_gates": []}
        self.open.api(
            "PATCH", "/v1/settings", {"loop_engineering": runs, "external_actions": {"push": "allow"}}
        )

    def resolve_ticket(self) -> None:
        for kind in ("honest", "lying"):
            title = self.open.next_title(kind)
            ticket = {"repo": "acme/api", "ticket": {"id": title, "title": title}}
            self.open.api.finished(self.open.post("/internal/loop-runs", ticket, title) | {"title": title})

    def raise_cap(self, microcents: int) -> None:
        self.world.cap += microcents
        budget = {"total_monthly": self.world.cap / MICROCENTS_PER_USD}
        self.capped.api("PATCH", "/v1/settings", {"budget": budget})

    def raise_a_met_cap(self) -> None:
        if self.capped.api("GET", "/v1/tasks?status=blocked")["items"]:
            self.raise_cap(CAP_STEP)

    def decide(self, tenant: Tenant) -> None:
        for approval in tenant.api.all("/v1/approvals?status=pending"):
            serial = approval["action"]["arguments"]["body"]
            is_welcome = int(serial.removeprefix("serial-")) % 3 != 0
            if is_welcome:
                self.world.approved.add(serial)
            tenant.post(f"/v1/approvals/{approval['id']}/{'approve' if is_welcome else 'reject'}", {}, serial)

    def raise_faults(self) -> None:
        """Those that any client has met."""
        for client in filter(Future.done, [*self.filers, self.raiser, *self.others]):
            client.result()

    def finish(self) -> None:
        self.filing_ends.set()
        self.raiser.result()
        self.raise_cap(MICROCENTS_PER_USD)
        for filer in self.filers:
            filer.result()
        eventually(
            "the sockets to catch up",
            lambda: all(
                it.heard[-1]["seq"] == it.api("GET", "/v1/tasks")["as_of_seq"] for it in self.tenants
            ),
        )
        self.all_ends.set()
        for other in self.others:
            other.result()
