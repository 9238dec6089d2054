"""A cluster in network namespaces. `scripts/try-cluster` runs it."""

import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from billing_model import Call, Reply, chat, frames
from cluster_faults import Faults
from cluster_load import Load
from cluster_promises import check
from cluster_site import OUTSIDE, Site, lay_networks
from cluster_world import World
from rig import listen

CAPACITY, ROUNDS, SLOW_SECONDS = 4, 3, 10
# The share of a proportional rate that must be reached. All sandboxes start on the same cores.
IN_PROPORTION = 0.8


def faults(binary: str, folder: Path) -> None:
    world = World()
    site = Site(binary, folder, world.model_url, servers=3)
    for _ in range(2):
        site.add_worker(capacity=8)
    load = Load(site, world)
    Faults(site, load, world).one_after_another()
    load.finish()
    check(site, load, world)


def slow_job(body: bytes, _: dict[str, str]) -> str:
    # It waits rather than computes, since all these machines have the same few cores.
    command = Call("run_command", {"command": f"sleep {SLOW_SECONDS}; echo built > proof"})
    reply: Reply = "Done." if b'"role":"tool"' in body else command
    return "".join(frames(chat(reply, "a", 10)[1]))


def capacity(binary: str, folder: Path) -> None:
    site = Site(binary, folder, listen(slow_job, "text/event-stream", OUTSIDE), servers=3)
    team, rates = site.add_tenant("team"), []
    for workers in range(1, 5):
        site.add_worker(CAPACITY)
        began = time.monotonic()
        tasks = [team("POST", "/v1/tasks", {"title": "Build"}) for _ in range(workers * CAPACITY * ROUNDS)]
        assert all(team.finished(task)["status"] == "completed" for task in tasks)
        rates.append(len(tasks) / (time.monotonic() - began))
        assert all(team("GET", f"/v1/tasks/{task['id']}/files/proof") == "built\n" for task in tasks)
        print(f"{workers} at work: {rates[-1]:.2f} jobs a second, {rates[-1] / rates[0]:.2f} times")
        assert rates[-1] >= IN_PROPORTION * workers * rates[0]


def main(binary: str, trial: str) -> None:
    trials = {"faults": faults, "capacity": capacity}
    if trial not in trials:
        sys.exit(f"The trials are: {', '.join(trials)}")
    folder = tempfile.TemporaryDirectory(prefix="cluster-", ignore_cleanup_errors=True)
    lay_networks()
    try:
        trials[trial](binary, Path(folder.name))
        status = 0
        folder.cleanup()
    except BaseException:
        traceback.print_exc()
        print(f"Each machine's log is in {folder.name}", file=sys.stderr)
        status = 1
    sys.stdout.flush()
    # Clients may still be repeating their requests. The machines end with this process.
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
