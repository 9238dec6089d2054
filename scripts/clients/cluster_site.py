"""Machines, each in a network namespace. Workers share a network with the servers, and none with Postgres."""

import json
import os
import random
import shutil
import subprocess
import time
from glob import glob
from http.client import HTTPException
from pathlib import Path

from rig import OPERATOR_KEY, PATIENCE_SECONDS, Api, Json, Refused, eventually

FRONT, BACK = "front", "back"
SUBNETS = {FRONT: "10.1.0", BACK: "10.2.0"}
# This process, with the clients and the model.
OUTSIDE = f"{SUBNETS[FRONT]}.1"
POSTGRES = f"{SUBNETS[BACK]}.2"
WORKER_KEY = "canary-key-of-all-the-workers-here"
SERVER_KEYS = {
    "TASKYARD_OPERATOR_KEY": OPERATOR_KEY,
    "TASKYARD_MASTER_KEY": "canary-master-key-of-all-the-servers",
    "TASKYARD_WORKER_KEY": WORKER_KEY,
    "MODEL_KEY": "canary-model-key",
}
# After that a client tries another server, since a frozen one never answers.
REQUEST_SECONDS = 3


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


def lay_networks() -> None:
    os.makedirs("/run/netns", exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run/netns"], check=True)
    ip("link set lo up")
    for network in SUBNETS:
        ip(f"link add {network} up type bridge")
    ip(f"address add {OUTSIDE}/24 dev {FRONT}")


class Machine:
    def __init__(self, name: str, number: int, networks: list[str], site: Path) -> None:
        self.name, self.networks, self.folder = name, networks, site / name
        self.url = f"http://{SUBNETS[FRONT]}.{number}:7420"
        self.folder.mkdir()
        ip(f"netns add {name}")
        ip(f"-n {name} link set lo up")
        for network in networks:
            ip(f"link add {name}-{network} up master {network} type veth peer {network} netns {name}")
            ip(f"-n {name} address add {SUBNETS[network]}.{number}/24 dev {network}")
            ip(f"-n {name} link set {network} up")

    def install(self, command: list[str], environment: dict[str, str]) -> None:
        self.command = ["ip", "netns", "exec", self.name, *command]
        self.environment = environment | {"PATH": os.environ["PATH"]}
        self.start()

    def start(self) -> None:
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )

    def cut(self, *networks: str) -> None:
        """Its cable stays up and its packets vanish, so that nobody is told."""
        for network in networks:
            ip(f"link set {self.name}-{network} nomaster")

    def mend(self) -> None:
        for network in self.networks:
            ip(f"link set {self.name}-{network} master {network}")

    def reaches_postgres(self) -> bool:
        ask = ["ip", "netns", "exec", self.name, f"{postgres_programs()}/pg_isready", "-q", "-h", POSTGRES]
        return subprocess.run(ask).returncode == 0

    def read(self, path: str) -> str:
        """Nothing, unless this server answers with success."""
        try:
            return str(Api(self.url, OPERATOR_KEY, REQUEST_SECONDS)("GET", path))
        except (OSError, HTTPException, Refused):
            return ""

    def leads(self) -> bool:
        return "taskyard_leader 1" in self.read("/metrics")


def postgres_programs() -> Path:
    return Path(shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"))).resolve().parent


class Site:
    def __init__(self, binary: str, folder: Path, model_url: str, servers: int) -> None:
        self.binary, self.folder = binary, folder
        self.workers: list[Machine] = []
        self.postgres = self.add_postgres()
        self.servers = [self.add_server(number, model_url) for number in range(1, servers + 1)]
        self.settle()

    def add_postgres(self) -> Machine:
        machine, programs = Machine("postgres", 2, [BACK], self.folder), postgres_programs()
        # Postgres will not run as root.
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        self.folder.chmod(0o755)
        os.chown(machine.folder, 65534, 65534)
        initdb = [f"{programs}/initdb", "-D", "data", "-U", "taskyard", "-E", "UTF8", "--auth=trust"]
        subprocess.run([*nobody, *initdb], cwd=machine.folder, stdout=subprocess.DEVNULL, check=True)
        (machine.folder / "data/pg_hba.conf").write_text("host all all samenet trust\n")
        machine.install([*nobody, f"{programs}/postgres", "-D", "data", "-h", POSTGRES, "-k", ""], {})
        eventually("Postgres", machine.reaches_postgres)
        return machine

    def add_server(self, number: int, model_url: str) -> Machine:
        machine = Machine(f"server{number}", 10 + number, [FRONT, BACK], self.folder)
        models = {"m": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10}}
        stub = {
            "protocol": "openai-chat",
            "base_url": model_url,
            "api_key_env": "MODEL_KEY",
            "models": models,
        }
        self.run_taskyard(
            machine,
            ["serve", "--listen", "0.0.0.0:7420", "--advertise", machine.url],
            {"providers": {"stub": stub}, "workers": {"on_server": False}},
            SERVER_KEYS | {"DATABASE_URL": f"postgres://taskyard@{POSTGRES}/postgres"},
        )
        return machine

    def add_worker(self, capacity: int) -> None:
        number = len(self.workers) + 1
        machine = Machine(f"worker{number}", 20 + number, [FRONT], self.folder)
        servers = ",".join(server.url for server in self.servers)
        self.run_taskyard(
            machine,
            ["worker", "--server", servers, "--name", machine.name, "--capacity", str(capacity)],
            {"sandbox": {"env": {"MACHINE": machine.name}}},
            {"TASKYARD_WORKER_KEY": WORKER_KEY},
        )
        self.workers.append(machine)
        self.settle()

    def run_taskyard(self, machine: Machine, words: list[str], config: Json, keys: dict[str, str]) -> None:
        (machine.folder / "config.yaml").write_text(json.dumps(config))
        environment = keys | {"TASKYARD_DATA_DIR": str(machine.folder / "data")}
        machine.install([self.binary, *words, "--config", "config.yaml"], environment)

    def leader(self) -> Machine:
        return eventually("a leader", lambda: next(filter(Machine.leads, self.servers), None))

    def settle(self) -> None:
        """Waits until every server serves, and every worker takes work."""
        eventually("every server", lambda: all(server.read("/readyz") for server in self.servers))
        operator, ready = Client(self.servers, OPERATOR_KEY), ["ready"] * len(self.workers)
        eventually("every worker", lambda: [it["status"] for it in operator.all("/v1/workers")] == ready)

    def add_tenant(self, name: str) -> "Client":
        terms = {
            "id": name,
            "private_ranges": [f"{OUTSIDE}/32"],
            "local_paths": [str(self.folder / "origin")],
        }
        tenant = Client(self.servers, OPERATOR_KEY)("POST", "/v1/tenants", terms)
        return Client(self.servers, tenant["admin_key"])

    def logs(self) -> dict[str, str]:
        machines = [self.postgres, *self.servers, *self.workers]
        return {machine.name: (machine.folder / "log").read_text() for machine in machines}


class Client:
    """Does what the manual asks of one: after a 503 or a lost connection it repeats, at any server."""

    def __init__(self, servers: list[Machine], key: str) -> None:
        self.servers, self.key = servers, key

    def __call__(self, method: str, path: str, body: Json = None, once: str | None = None) -> Json:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                return Api(random.choice(self.servers).url, self.key, REQUEST_SECONDS)(
                    method, path, body, once
                )
            except Refused as refusal:
                if refusal.status != 503:
                    raise
            except (OSError, HTTPException):
                pass
            time.sleep(0.02)
        raise AssertionError(f"no server answered {method} {path} in {PATIENCE_SECONDS} s")

    def all(self, path: str) -> list[Json]:
        first = f"{path}{'&' if '?' in path else '?'}limit=500"
        page = self("GET", first)
        items: list[Json] = page["items"]
        while page["next_cursor"]:
            page = self("GET", f"{first}&cursor={page['next_cursor']}")
            items += page["items"]
        return items

    def finished(self, task: Json) -> Json:
        def ended() -> Json:
            now = self("GET", f"/v1/tasks/{task['id']}?wait=2")
            return now if now["status"] in ("completed", "failed", "cancelled") else None

        return eventually(f"the end of {task['title']}", ended)
