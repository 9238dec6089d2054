"""The seven promises of docs/guarantees.md, checked against what the clients and the world outside saw."""

import json
from collections import Counter

from cluster_load import Load, Tenant
from cluster_site import Client, Site
from cluster_world import SERIAL, World
from rig import Json, Refused


def interruptions(tenant: Tenant, task: Json) -> int:
    return sum(
        it.get("task_id") == task["id"] and it["data"].get("to") == "interrupted" for it in tenant.heard
    )


def writes_are_durable_and_apply_once(tenant: Tenant) -> None:
    for once, (path, body, answer) in tenant.acknowledged.items():
        assert tenant.api("POST", path, body, once) == answer, f"{once} was answered in two ways"
    filed = [answer["id"] for path, _, answer in tenant.acknowledged.values() if "approvals" not in path]
    stored = [task["id"] for task in tenant.api.all("/v1/tasks") if not task["parent_id"]]
    assert sorted(filed) == sorted(stored), f"lost or doubled: {set(filed) ^ set(stored)}"


def the_cap_holds(load: Load, world: World) -> None:
    assert not world.overshoots, f"the cap was passed by {world.overshoots} micro-cents"
    assert any(event["type"] == "budget.paused" for event in load.capped.heard), "the cap was never met"
    for tenant in load.tenants:
        month, bill = tenant.api("GET", "/v1/budget"), world.bills[tenant.name]
        assert month["held_microcents"] == 0, month
        assert 0 <= bill - month["spent_microcents"] <= month["unconfirmed_microcents"], (bill, month)


def a_task_survives(tenant: Tenant, task: Json, world: World) -> None:
    assert task["status"] == "completed", task
    messages = tenant.api.all(f"/v1/tasks/{task['id']}/messages")
    recorded = SERIAL.findall(json.dumps([it for it in messages if it["role"] == "assistant"]))
    requests = world.requests[task["title"]]
    assert all(it.history == recorded[: len(it.history)] for it in requests), f"a reply was replaced: {task}"
    assert len(requests) <= len(recorded) + interruptions(tenant, task), f"a reply was bought again: {task}"

    outcomes = dict(zip(recorded, [it["outcome"] for it in messages if it["role"] == "tool"], strict=False))
    assert outcomes[recorded[0]] != "ok" or (recorded[0], True) in world.posts, f"a post was lost: {task}"
    ran = [serial for serial in recorded[1:3] if outcomes[serial] == "ok"]
    assert len(ran) >= 2 - interruptions(tenant, task), outcomes
    if ran:
        lines = tenant.api("GET", f"/v1/tasks/{task['id']}/files/counter").split()
        assert lines == [it for it in recorded[1:3] if it in ran or it in lines], f"{lines} for {outcomes}"


def only_what_was_approved_ran_and_once(world: World) -> None:
    assert world.posts and all(was_approved for _, was_approved in world.posts), "a post had no approval"
    assert max(Counter(world.posts).values()) == 1, "a post was repeated"


def only_verified_work_is_pushed(load: Load) -> None:
    runs = load.open.api.all("/v1/loop-runs")
    honest = [run for run in runs if "honest" in run["ticket"]["id"]]
    for run in runs:
        ending = (run["status"], run["error"] and run["error"]["code"])
        assert ending == (("done", None) if run in honest else ("blocked", "verification_failed")), run
    branches = load.git("branch", "--format=%(refname:short) %(objectname)", "--no-merged=main").splitlines()
    assert honest and sorted(branches) == sorted(f"{run['branch']} {run['commit']}" for run in honest)
    assert {load.git("show", f"{run['commit']}:answer") for run in honest} == {"42"}


def the_feed_is_whole(tenant: Tenant) -> None:
    assert [event["seq"] for event in tenant.heard] == list(range(1, len(tenant.heard) + 1))
    assert tenant.heard == tenant.api.all("/v1/events"), "the sockets' events are not the stored ones"


def tenants_are_walled_off(site: Site, load: Load, world: World) -> None:
    theirs = load.open.api("GET", "/v1/tasks")["items"][0]
    for server in site.servers:
        try:
            raise AssertionError(Client([server], load.capped.api.key)("GET", f"/v1/tasks/{theirs['id']}"))
        except Refused as refusal:
            assert refusal.status == 404, refusal
    assert not {it.get("task_id") for it in load.open.heard} & {
        it.get("task_id") for it in load.capped.heard
    } - {None}
    prompts = [request.body for requests in world.requests.values() for request in requests]
    for text in [*prompts, *site.logs().values(), json.dumps([tenant.heard for tenant in load.tenants])]:
        assert "canary" not in text, f"a secret got out: {text[text.find('canary') - 200 :][:400]}"
    assert site.servers[0].reaches_postgres() and not any(it.reaches_postgres() for it in site.workers)


def check(site: Site, load: Load, world: World) -> None:
    tasks = cut_off = 0
    for tenant in load.tenants:
        writes_are_durable_and_apply_once(tenant)
        the_feed_is_whole(tenant)
        for task in tenant.api.all("/v1/tasks?type=agent"):
            if task["assigned_to"] and not task["parent_id"]:
                a_task_survives(tenant, task, world)
                tasks, cut_off = tasks + 1, cut_off + interruptions(tenant, task)
    the_cap_holds(load, world)
    only_what_was_approved_ran_and_once(world)
    only_verified_work_is_pushed(load)
    tenants_are_walled_off(site, load, world)
    assert not any("panicked" in log for log in site.logs().values())
    print(
        f"All seven promises held: {tasks} tasks, {cut_off} of their attempts cut off,",
        f"{len(load.open.api.all('/v1/loop-runs'))} loop runs, {len(world.posts)} approved posts,",
        f"{sum(len(tenant.heard) for tenant in load.tenants)} events",
    )
