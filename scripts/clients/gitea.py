"""Takes tickets on a real Gitea to their ends, and triages its issues. `scripts/try-gitea` runs it."""

import base64
import json
import sys
import tempfile
import time
from pathlib import Path

import gitea_checkouts
import gitea_landing
import gitea_site
import gitea_talk
import gitea_triage
from gitea_site import REPO
from gitea_team import Agents, Team
from rig import eventually, scripted_model, serving

PAGE = 50


def the_repository_is_ready(team: Team) -> None:
    report = json.dumps(team.server.cli(team.api, "repos", "check", REPO))
    assert all(f'"{step}"' in report for step in ["clone", "push", "forge"]), report


def a_labelled_issue_is_repaired_and_merged_across_a_kill(team: Team) -> None:
    team.gitea.set_webhook(team.source)
    issue = team.open_issue("Add a note")
    team.add_label(issue)
    first = team.run(issue, status="pr_open")
    comment = team.status_comment(issue, "pr open")
    [pull] = team.maintainer("GET", "/pulls?state=all")
    assert (pull["head"]["ref"], pull["head"]["sha"]) == (first["branch"], first["commit"]), pull
    proof = [f"Closes #{issue}", first["commit"], "passed on the head", "Looks right."]
    assert all(part in pull["body"] for part in proof), pull["body"]
    assert pull["html_url"] in comment["body"], comment

    team.agents.may_answer.clear()
    team.report_ci(first, "failure", "a-line-is-missing")
    eventually("the developer to hear of red CI", lambda: team.agents.were_told("a-line-is-missing"))
    team.server.kill()
    team.agents.may_answer.set()
    team.server.start()
    repaired = team.run(issue, status="pr_open", repairs=1)
    assert repaired["branch"] == first["branch"] and repaired["commit"] != first["commit"], repaired

    team.report_ci(repaired, "success")
    team.run(issue, status="ready_to_merge")
    [approval] = team.api("GET", "/v1/approvals?status=pending")["items"]
    assert (approval["action"]["gate"], approval["action"]["commit"]) == ("before-merge", repaired["commit"])
    assert not team.maintainer("GET", f"/pulls/{pull['number']}")["merged"]
    team.delivery_of("issues.closed", lambda: team.api("POST", f"/v1/approvals/{approval['id']}/approve"))
    team.run(issue, status="done")

    assert len(team.maintainer("GET", "/pulls?state=all")) == 1
    pull = team.maintainer("GET", f"/pulls/{pull['number']}")
    assert pull["merged_by"]["login"] == "bot" and repaired["commit"] in pull["body"], pull
    assert team.read("main", "notes") == "more\n" * 2
    assert team.status_comment(issue, "done")["id"] == comment["id"]


def a_maintainer_steers_a_pull_request_and_a_stranger_does_not(team: Team) -> None:
    issue = team.open_issue("Opened with the label", is_labelled=True)
    run = team.run(issue, status="pr_open")
    number, branch = run["pull_request"]["number"], run["branch"]

    wish = {"body": "a-strangers-wish"}
    team.delivery_of(
        "issue_comment.created", lambda: team.gitea.stranger("POST", f"/issues/{number}/comments", wish)
    )
    by_hand = team.commit(branch, "by-hand")
    team.run(issue, status="pr_open", commit=by_hand, repairs=0)

    inline = {"path": "notes", "new_position": 3, "body": "explain-this-line"}
    team.maintainer("POST", f"/pulls/{number}/reviews", {"event": "COMMENT", "comments": [inline]})
    team.run(issue, status="pr_open", repairs=1)
    assert team.agents.were_told(r"On notes, line 3:\nexplain-this-line")

    team.maintainer("POST", f"/pulls/{number}/reviews", {"event": "REQUEST_CHANGES", "body": "not-like-this"})
    run = team.run(issue, status="pr_open", repairs=2)
    assert team.agents.were_told("not-like-this") and not team.agents.were_told(wish["body"])
    assert by_hand in [it["sha"] for it in team.maintainer("GET", f"/commits?sha={branch}&stat=false")]
    assert team.read(branch, "by-hand") == "by hand\n"

    team.report_ci(run, "success")
    assert "asked for changes" in team.run(issue, status="ready_to_merge")["waiting_on"]["detail"]
    team.maintainer("POST", f"/pulls/{number}/reviews", {"event": "APPROVED"})
    eventually("the gate", lambda: team.api("GET", "/v1/approvals?status=pending")["items"])

    team.maintainer("DELETE", f"/issues/{issue}/labels/{team.label}")
    team.run(issue, status="wont_do")


def a_webhook_sent_as_a_form_starts_and_cancels(team: Team) -> None:
    team.gitea.set_webhook(team.source, as_form=True)
    team.agents.may_answer.clear()
    title = "100% of a+b & c=d, s'il vous plaît"
    issue = team.open_issue(title)
    team.add_label(issue)
    assert team.run(issue, status="claimed_by_agent")["ticket"]["title"] == title
    # Gitea does not say which label was added, and a label that comes after an edit must count all the same.
    time.sleep(1)  # Its times are in whole seconds.
    team.maintainer("PATCH", f"/issues/{issue}", {"body": "Edited."})
    gate = team.maintainer("POST", "/labels", {"name": "gate:before-pr", "color": "#aa0000"})
    team.maintainer("POST", f"/issues/{issue}/labels", {"labels": [gate["id"]]})
    eventually("the gate", lambda: "before-pr" in team.run(issue)["human_gates"])
    team.maintainer("PATCH", f"/issues/{issue}", {"state": "closed"})
    team.run(issue, status="wont_do")
    team.agents.may_answer.set()


def polling_needs_no_webhook_and_reads_past_a_first_page(team: Team) -> None:
    team.gitea.remove_webhooks()
    team.server.cli(team.api, "sources", "create", "polled", "--kind", "gitea", "--poll", "1")
    team.read_pulls_every(1)
    issue = team.open_issue("Found by polling")
    # Gitea links to no next page of an issue's timeline, or of a pull request's reviews.
    for _ in range(PAGE):
        team.gitea.stranger("POST", f"/issues/{issue}/comments", {"body": "Me too."})
    team.add_label(issue)
    run = team.run(issue, status="pr_open")
    reviews = f"/pulls/{run['pull_request']['number']}/reviews"
    for _ in range(PAGE):
        team.gitea.stranger("POST", reviews, {"event": "COMMENT", "body": "Me too."})
    team.maintainer("POST", reviews, {"event": "REQUEST_CHANGES", "body": "on-the-second-page"})
    eventually("the developer to hear of the review", lambda: team.agents.were_told("on-the-second-page"))
    team.maintainer("DELETE", f"/issues/{issue}/labels/{team.label}")
    team.run(issue, status="wont_do")
    team.status_comment(issue, "wont do")


def the_token_is_in_no_prompt_or_log(team: Team) -> None:
    assert team.server.log
    # Git sends it in Base64, which it may enter at any of three offsets.
    encoded = [base64.b64encode(team.token[skip : skip + 30].encode()).decode() for skip in range(3)]
    places = {
        "the prompts": "".join(team.agents.prompts),
        "the log": team.server.log.read_text(),
        "the events": json.dumps(team.api("GET", "/v1/events?limit=500")["items"]),
    }
    for place, text in places.items():
        assert len(text) > 1000, f"too little in {place} to tell"
        assert not any(form in text for form in [team.token, *encoded]), f"the token is in {place}"


# In order: each builds on what the ones before it left.
STORIES = [
    the_repository_is_ready,
    a_labelled_issue_is_repaired_and_merged_across_a_kill,
    a_maintainer_steers_a_pull_request_and_a_stranger_does_not,
    gitea_talk.a_ticket_with_an_image_is_asked_about_and_a_question_on_a_line_is_answered,
    gitea_talk.a_pull_request_is_handed_over_by_mention_and_by_label,
    a_webhook_sent_as_a_form_starts_and_cancels,
    polling_needs_no_webhook_and_reads_past_a_first_page,
    gitea_triage.the_scheduled_sweep_labels_silently_and_asks_when_severity_is_unclear,
    gitea_triage.a_severity_is_replaced_and_a_second_comment_replaces_the_first,
    gitea_triage.the_weekly_report_reads_the_open_and_the_lately_closed,
    gitea_checkouts.lfs_files_and_a_submodule_go_over_http,
    gitea_checkouts.lfs_files_and_a_submodule_go_over_ssh,
    gitea_checkouts.the_old_url_of_a_renamed_repository_still_fetches_and_pushes,
    gitea_landing.a_draft_is_rebased_in_past_a_check_that_is_not_required_and_then_reverted,
    the_token_is_in_no_prompt_or_log,
]


def main(binary: str, gitea_program: str) -> None:
    agents = Agents()
    with (
        tempfile.TemporaryDirectory() as folder,
        gitea_site.running(gitea_program) as gitea,
        serving(binary, Path(folder), scripted_model(agents), Path(folder, "server.log")) as server,
    ):
        team = Team(server, gitea, agents)
        try:
            for story in STORIES:
                began = time.monotonic()
                story(team)
                print(f"{story.__name__.replace('_', ' ')} ({time.monotonic() - began:.1f} s)", flush=True)
        except AssertionError:
            print(team.describe())
            raise
        finally:
            agents.may_answer.set()


if __name__ == "__main__":
    main(*sys.argv[1:])
