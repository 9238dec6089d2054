"""A tenant whose repository is on Gitea, and its scripted agents."""

import base64
import copy
import json
import threading
from collections.abc import Callable
from dataclasses import replace

import gitea_triager
from gitea_site import REPO, Gitea
from rig import Json, Server, eventually, say, this_round, use

LABEL = "taskyard"


class Agents:
    """The developer runs `command` once in each round, the reviewer approves, and the triager triages."""

    def __init__(self) -> None:
        self.prompts: list[str] = []
        self.command = "echo more >> notes"
        # These are said first, whoever is asked.
        self.next: list[Json] = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def __call__(self, messages: list[Json]) -> Json:
        self.prompts.append(json.dumps(messages))
        self.may_answer.wait()
        if self.next:
            return self.next.pop(0)
        role = json.dumps(messages[0])
        if "You triage a repository" in role:
            return gitea_triager.answer(messages)
        if "You review one change" in role:
            return use("submit_review", approved=True, findings="Looks right.")
        if "You resolve one ticket" in role and all(it["role"] != "tool" for it in this_round(messages)):
            return use("run_command", command=self.command)
        return say("Add a line to the notes.")

    def were_told(self, text: str) -> bool:
        return any(text in prompt for prompt in self.prompts)


class Team:
    def __init__(self, server: Server, gitea: Gitea, agents: Agents) -> None:
        self.server, self.gitea, self.agents = server, gitea, agents
        self.api, self.repo, self.maintainer = server.add_tenant(), REPO, gitea.maintainer
        self.source = server.cli(self.api, "sources", "create", "hooked", "--kind", "gitea")
        self.token = gitea.token("bot", self.source["token_scopes"])
        self.label = self.find_or_make_label()
        self.api("PUT", "/v1/secrets/token", {"value": self.token})
        # So seldom that only a webhook can bring news in time.
        self.read_pulls_every(3600)
        actions = dict.fromkeys(["push", "pull_request", "comment", "merge"], "allow")
        loop = {"enabled": True, "allowed_repos": [REPO], "human_gates": ["before-merge"]}
        self.api("PATCH", "/v1/settings", {"external_actions": actions, "loop_engineering": loop})

    def at(self, repo: str, now_called: str | None = None) -> "Team":
        """The same team, at work on another of its repositories."""
        other = copy.copy(self)
        other.repo = repo
        other.maintainer = replace(self.maintainer, url=f"{self.gitea.admin.url}/repos/{now_called or repo}")
        other.label = other.find_or_make_label()
        return other

    def find_or_make_label(self) -> int:
        found = [it for it in self.maintainer("GET", "/labels") if it["name"] == LABEL]
        [label] = found or [self.maintainer("POST", "/labels", {"name": LABEL, "color": "#00aa00"})]
        return int(label["id"])

    def read_pulls_every(self, seconds: int) -> None:
        forge = {"kind": "gitea", "poll_seconds": seconds, "ci_grace_seconds": 3600}
        repo = {"url": f"{self.gitea.url}/{REPO}.git", "verify": ["test -s README.md"], "forge": forge}
        self.api("PUT", f"/v1/repos/{REPO}", repo | {"token_secret": "token"})

    def open_issue(self, title: str, is_labelled: bool = False) -> int:
        issue = {"title": title, "body": "The notes lack a line.", "labels": [self.label] * is_labelled}
        return int(self.maintainer("POST", "/issues", issue)["number"])

    def add_label(self, issue: int) -> None:
        self.maintainer("POST", f"/issues/{issue}/labels", {"labels": [self.label]})

    def report_ci(self, run: Json, state: str, description: str = "") -> None:
        status = {"context": "build", "state": state, "description": description}
        self.maintainer("POST", f"/statuses/{run['commit']}", status)

    def commit(self, branch: str, path: str) -> str:
        file = {"branch": branch, "content": base64.b64encode(b"by hand\n").decode()}
        return str(self.maintainer("POST", f"/contents/{path}", file)["commit"]["sha"])

    def read(self, branch: str, path: str) -> str:
        return base64.b64decode(self.maintainer("GET", f"/contents/{path}?ref={branch}")["content"]).decode()

    def runs(self) -> list[Json]:
        return list(self.api("GET", "/v1/loop-runs")["items"])

    def run(self, issue: int, **wanted: Json) -> Json:
        """Waits until the issue's one run has these fields."""

        def look() -> Json:
            runs = [
                run for run in self.runs() if (run["repo"], run["ticket"]["id"]) == (self.repo, str(issue))
            ]
            assert len(runs) <= 1 and all(run["status"] != "blocked" for run in runs), runs
            return next((run for run in runs if wanted.items() <= run.items()), None)

        return eventually(f"the run of issue {issue} to have {wanted}", look)

    def status_comment(self, issue: int, status: str) -> Json:
        """Waits until the bot's one comment on the issue says so."""

        def look() -> Json:
            comments = self.maintainer("GET", f"/issues/{issue}/comments")
            ours = [it for it in comments if it["user"]["login"] == "bot"]
            assert len(ours) <= 1, ours
            return next((it for it in ours if it["body"].splitlines()[0].endswith(status)), None)

        return eventually(f"the comment on issue {issue} to say {status}", look)

    def deliveries(self, source: str = "hooked") -> list[Json]:
        return list(self.api("GET", f"/v1/sources/{source}/deliveries?limit=500")["items"])

    def delivery_of(self, event: str, cause: Callable[[], object]) -> Json:
        """Waits for the line that `cause` leaves in the source's log."""
        last = max(it["seq"] for it in self.deliveries())
        cause()
        return eventually(
            event,
            lambda: next((it for it in self.deliveries() if it["seq"] > last and it["event"] == event), None),
        )

    def describe(self) -> str:
        fields = ["repo", "id", "status", "repairs", "ci", "waiting_on", "error"]
        runs = [[run["ticket"]["id"], *(run[field] for field in fields)] for run in self.runs()]
        sources = [source["id"] for source in self.api("GET", "/v1/sources")["items"]]
        lines = [line for source in sources for line in self.deliveries(source)]
        log = [[line.get(field) for field in ["ticket_id", "event", "outcome", "reason"]] for line in lines]
        return "\n".join(map(str, ["Runs:", *runs, "Deliveries:", *log]))
