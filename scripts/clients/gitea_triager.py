"""The triage squad's agent, scripted. What it calls next follows from what its tools returned."""

import json
import re
from collections.abc import Callable, Generator
from datetime import date, timedelta

from rig import Json, say, use

SEVERITIES = ["P0", "P1", "P2", "P3"]
UNSORTED = "needs-triage"
# The first phrase that an issue or its comments hold decides. `None` is for a person to settle.
RUBRIC = {"rows are gone": "P0", "fails for me": None, "typo": "P3", "": "P2"}

# Yields each call, and is sent what came of it.
Steps = Generator[Json, str, str]


def answer(messages: list[Json]) -> Json:
    """Replays the workflow over the messages, so nothing is kept between requests."""
    brief, *later = [it for it in messages if it["role"] in ["user", "tool"]]
    results: list[str] = []
    for message in later:
        text = re.sub(r'^<untrusted source="tool">\n|\n</untrusted>$', "", message["content"])
        if message["role"] == "tool":
            results.append(text)
        else:
            results[-1] += f"\n{text}"
    [workflow] = [steps for summary, steps in WORKFLOWS.items() if summary in brief["content"]]
    steps = workflow(brief["content"])
    try:
        call = next(steps)
        for result in results:
            call = steps.send(result)
    except StopIteration as end:
        return say(end.value)
    except (ValueError, LookupError) as fault:
        return say(f"Stuck on {fault!r} after {results[-1:]}")
    return call


def judge(repo: str, number: int) -> Generator[Json, str, str | None]:
    issue = json.loads((yield use("get_issue", repo=repo, number=number)))
    text = " ".join([issue["body"] or "", *(it["body"] for it in issue["comments"])])
    return next(severity for phrase, severity in RUBRIC.items() if phrase in text)


def label(repo: str, number: int, severity: str | None) -> Generator[Json, str, None]:
    others = [it for it in [*SEVERITIES, UNSORTED] if it != severity]
    json.loads((yield use("label_issue", repo=repo, number=number, add=[severity], remove=others)))


def sweep(_: str) -> Steps:
    repo = yield use("vault_get", key="github_triage.repo")
    listed = json.loads((yield use("list_issues", repo=repo, without_labels=SEVERITIES)))
    numbers, unclear = sorted(int(it["number"]) for it in listed["issues"]), []
    for number in numbers:
        severity = yield from judge(repo, number)
        if severity:
            yield from label(repo, number, severity)
        else:
            unclear.append(number)
    if unclear:
        ruling = yield use("update_task_status", status="needs_input", blocked_on=f"P0 or P1: {unclear}?")
        for number in unclear:
            yield from label(repo, number, re.findall(rf"\b{number} is a (P\d)", ruling)[0])
    return f"Labelled {numbers}."


def triage_issue(brief: str) -> Steps:
    repo, number = re.findall(r'"repo": ?"(.+?)"', brief)[0], int(re.findall(r'"number": ?(\d+)', brief)[0])
    severity = yield from judge(repo, number)
    yield from label(repo, number, severity)
    for body in ["A draft.", f"Now {severity}. Thanks, @stranger. Closes #1."]:
        yield use("comment_on_issue", repo=repo, number=number, body=body)
    return json.dumps({"severity": severity, "reason": "By the rubric."})


def weekly_report(brief: str) -> Steps:
    repo = yield use("vault_get", key="github_triage.repo")
    today = date.fromisoformat(re.findall(r"Today is ([\d-]+)", brief)[0])
    queries: dict[str, Json] = {
        "open": {},
        "closed": {"closed": True, "updated_since": str(today - timedelta(7))},
        # Gitea's API cannot backdate an issue, so only a day to come shows that the filter is applied.
        "to_come": {"closed": True, "updated_since": str(today + timedelta(2))},
    }
    report = {}
    for name, query in queries.items():
        listed = json.loads((yield use("list_issues", repo=repo, **query)))
        report[name] = {str(it["number"]): sorted(it["labels"]) for it in listed["issues"]}
    return json.dumps(report)


WORKFLOWS: dict[str, Callable[[str], Steps]] = {
    "Give a severity to the open issues": sweep,
    "Give one issue a severity": triage_issue,
    "Report on the last seven days": weekly_report,
}
