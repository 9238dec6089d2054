"""Breaks one thing after another, each time with tasks in the middle of a model call."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cluster_load import Load
from cluster_promises import interruptions
from cluster_site import BACK, FRONT, Client, Machine, Site
from cluster_world import World
from rig import eventually

HELD_TASKS = 2
TAKEOVER_SECONDS = 10
# Well short of the lease's 5 s, so that waiting for it to lapse fails.
HANDOVER_SECONDS = 3


class Faults:
    def __init__(self, site: Site, load: Load, world: World) -> None:
        self.site, self.load, self.world = site, load, world

    @contextmanager
    def amid_work(self, loses_a_worker: bool = False) -> Iterator[None]:
        """The held tasks must end before the fault is mended."""
        self.site.settle()
        self.world.release.clear()
        self.world.held_on.clear()
        self.held = [self.load.open.file("held") for _ in range(HELD_TASKS)]
        eventually("the held tasks", lambda: len(self.world.held_on) == HELD_TASKS)
        yield
        self.load.raise_faults()
        tenant, seq = self.load.open, self.load.open.api("GET", "/v1/tasks")["as_of_seq"]
        eventually("the feed", lambda: tenant.heard[-1]["seq"] >= seq)
        assert any(interruptions(tenant, task) for task in self.held) == loses_a_worker

    def goes_on(self, fault: str, without: Machine | None, within: float) -> None:
        """Times the next write, sent to another server, and sees the held tasks to their ends."""
        began, tenant = time.monotonic(), self.load.open
        self.world.release.set()
        others = Client([server for server in self.site.servers if server is not without], tenant.api.key)
        title = tenant.next_title("task")
        body = {"title": title, "assigned_to": None}
        tenant.acknowledged[title] = ("/v1/tasks", body, others("POST", "/v1/tasks", body, title))
        writes = time.monotonic() - began
        for task in self.held:
            others.finished(task)
        print(f"{fault:44} next write {writes:5.2f} s, tasks ended {time.monotonic() - began:5.2f} s")
        assert writes < within

    def kill_the_leader(self) -> None:
        with self.amid_work():
            leader = self.site.leader()
            leader.process.kill()
            leader.process.wait()
            self.goes_on("The leader is killed", leader, TAKEOVER_SECONDS)
            leader.start()

    def freeze_the_leader(self) -> None:
        with self.amid_work():
            leader = self.site.leader()
            leader.process.send_signal(signal.SIGSTOP)
            self.goes_on("The leader freezes", leader, TAKEOVER_SECONDS)
            leader.process.send_signal(signal.SIGCONT)

    def cut_off_the_leader(self, whom: str, *networks: str) -> None:
        with self.amid_work():
            leader = self.site.leader()
            leader.cut(*networks)
            self.goes_on(f"The leader is cut off from {whom}", leader, TAKEOVER_SECONDS)
            leader.mend()

    def stop_the_leader(self) -> None:
        with self.amid_work():
            leader = self.site.leader()
            leader.process.terminate()
            eventually("its drain", lambda: not leader.leads())
            self.goes_on("The leader shuts down", leader, HANDOVER_SECONDS)
            assert leader.process.wait() == 0
            leader.start()

    def cut_off_a_worker(self) -> None:
        with self.amid_work(loses_a_worker=True):
            worker = next(it for it in self.site.workers if it.name in self.world.held_on.values())
            worker.cut(FRONT)
            self.goes_on("A worker is cut off", None, HANDOVER_SECONDS)
            worker.mend()

    def restart_postgres(self) -> None:
        with self.amid_work():
            # It writes no checkpoint, and must recover from its log.
            self.site.postgres.process.send_signal(signal.SIGQUIT)
            self.site.postgres.process.wait()
            self.site.postgres.start()
            self.goes_on("Postgres crashes and restarts", None, TAKEOVER_SECONDS)

    def one_after_another(self) -> None:
        self.kill_the_leader()
        self.freeze_the_leader()
        self.cut_off_a_worker()
        self.restart_postgres()
        self.cut_off_the_leader("Postgres", BACK)
        self.cut_off_the_leader("everyone", FRONT, BACK)
        self.stop_the_leader()
        self.site.settle()
