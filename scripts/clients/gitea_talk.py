"""Questions, replies, images and hand-overs on a real Gitea."""

import base64
import urllib.request

from gitea_team import Team
from rig import Json, eventually, say, use

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def attach(team: Team, issue: int) -> None:
    head = b'--edge\r\nContent-Disposition: form-data; name="attachment"; filename="shot.png"\r\n\r\n'
    body = head + base64.b64decode(PIXEL) + b"\r\n--edge--\r\n"
    headers = {
        "authorization": f"Bearer {team.maintainer.key}",
        "content-type": "multipart/form-data; boundary=edge",
    }
    urllib.request.urlopen(
        urllib.request.Request(f"{team.maintainer.url}/issues/{issue}/assets", body, headers)
    ).close()


def our_comment(team: Team, number: int, part: str) -> Json:
    def look() -> Json:
        found = [it for it in team.maintainer("GET", f"/issues/{number}/comments") if part in it["body"]]
        assert len(found) <= 1 and all(it["user"]["login"] == "bot" for it in found), found
        return found and found[0]

    return eventually(f"a comment with {part!r}", lambda: look() or None)


def our_inline_comment(team: Team, number: int, part: str) -> Json:
    def look() -> Json:
        reviews = team.maintainer("GET", f"/pulls/{number}/reviews")
        inline = [
            it
            for review in reviews
            for it in team.maintainer("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        ]
        return next((it for it in inline if part in it["body"] and it["user"]["login"] == "bot"), None)

    return eventually(f"a reply with {part!r}", look)


def a_ticket_with_an_image_is_asked_about_and_a_question_on_a_line_is_answered(team: Team) -> None:
    issue = team.open_issue("At 3am our time")
    attach(team, issue)
    team.agents.next.append(use("ask_question", question="Whose time?"))
    team.add_label(issue)
    our_comment(team, issue, "> Whose time?")
    assert team.agents.were_told(PIXEL)

    # The planner ends, and the developer shows the ticket's image as its own.
    [task] = team.api("GET", "/v1/tasks?status=needs_input&type=agent")["items"]
    [image] = [
        it
        for message in team.api("GET", f"/v1/tasks/{task['id']}/messages")["items"]
        for it in message["images"]
    ]
    account = say(f"Added.\nScreenshot: {image} The page")
    team.agents.next += [say("A plan."), use("run_command", command=team.agents.command), account]
    team.maintainer("POST", f"/issues/{issue}/comments", {"body": "that-of-berlin"})
    run = team.run(issue, status="pr_open")
    assert team.agents.were_told("that-of-berlin")
    number = run["pull_request"]["number"]
    [asset] = team.maintainer("GET", f"/issues/{number}/assets")
    assert asset["browser_download_url"] in team.maintainer("GET", f"/pulls/{number}")["body"]

    team.agents.next.append(say("Reply 1: the-ticket-says-so"))
    inline = {"path": "notes", "new_position": 1, "body": "Just a question: why?"}
    team.maintainer("POST", f"/pulls/{number}/reviews", {"event": "COMMENT", "comments": [inline]})
    reply = our_inline_comment(team, number, "the-ticket-says-so")
    assert (reply["path"], reply["position"]) == ("notes", 1), reply
    team.run(issue, status="pr_open", repairs=0, commit=run["commit"])
    team.maintainer("DELETE", f"/issues/{issue}/labels/{team.label}")
    team.run(issue, status="wont_do")


def a_pull_request_is_handed_over_by_mention_and_by_label(team: Team) -> None:
    team.maintainer("POST", "/branches", {"new_branch_name": "theirs"})
    theirs = team.commit("theirs", "their-file")
    number = team.maintainer(
        "POST", "/pulls", {"head": "theirs", "base": "main", "title": "Mine", "body": "My words."}
    )["number"]
    team.report_ci({"commit": theirs}, "failure")

    team.maintainer("POST", f"/issues/{number}/comments", {"body": "@taskyard only the proof"})
    our_comment(team, number, f"ran the checks on {theirs[:10]}")

    team.add_label(number)
    mended = eventually(
        "a repair",
        lambda: next((it for it in team.runs()[:1] if (it["repairs"], it["status"]) == (1, "pr_open")), None),
    )
    team.report_ci(mended, "success")
    our_comment(team, number, f"ran the checks on {mended['commit'][:10]}")
    [parent] = team.maintainer("GET", f"/git/commits/{mended['commit']}")["parents"]
    pull = team.maintainer("GET", f"/pulls/{number}")
    assert (parent["sha"], pull["head"]["sha"], pull["body"], pull["merged"]) == (
        theirs,
        mended["commit"],
        "My words.",
        False,
    )
    team.maintainer("PATCH", f"/pulls/{number}", {"state": "closed"})
