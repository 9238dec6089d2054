// A real git repository over HTTP, and as much of GitHub's API as one pull request needs.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { site, type Visit } from "./site";

const FILES = {
  "invoice.sh":
    "# Prints the tax on $1 cents at $2 percent.\ncents=$1\npercent=$2\necho $((cents * percent / 100))\n",
  "test.sh": 'tax=$(sh invoice.sh 999 19)\necho "999 cents at 19%: $tax"\n[ "$tax" = 190 ]\n',
};

const AUTHOR = ["-c", "user.name=test", "-c", "user.email=test@example.com"];

export class Forge {
  isMerged = false;
  private branch = "";
  private isFromAFork = false;

  constructor(private root: string) {
    mkdirSync(`${root}/acme/shop`, { recursive: true });
    this.git("init", "--quiet", "--initial-branch=main");
    this.commit("Start", FILES);
  }

  commit(message: string, files: Record<string, string>) {
    for (const [name, text] of Object.entries(files)) writeFileSync(`${this.root}/acme/shop/${name}`, text);
    this.git("add", ".");
    this.git(...AUTHOR, "commit", "-m", message);
  }

  git(...words: string[]) {
    const env = { PATH: process.env.PATH };
    return execFileSync("git", words, { cwd: `${this.root}/acme/shop`, env, encoding: "utf8" }).trim();
  }

  /** A maintainer opens pull request 7 from a fork, and it mends the test. */
  openFromAFork() {
    [this.branch, this.isFromAFork] = ["theirs", true];
    this.git("switch", "--quiet", "--create", this.branch);
    writeFileSync(`${this.root}/acme/shop/invoice.sh`, "echo $((($1 * $2 + 50) / 100))\n");
    this.git(...AUTHOR, "commit", "--all", "-m", "Round");
    this.git("update-ref", "refs/pull/7/head", "HEAD");
    this.git("switch", "--quiet", "main");
  }

  serve() {
    return site((visit) => (visit.url.pathname.startsWith("/api/") ? this.api(visit) : this.transfer(visit)));
  }

  private api({ request, url, body }: Visit) {
    const path = url.pathname.replace("/api/v3/repos/acme/shop", "");
    const opens = path === "/pulls" && request.method === "POST";
    if (opens) this.branch = JSON.parse(String(body)).head;
    if (opens || path === "/pulls/7") {
      const head = {
        ref: this.branch,
        sha: this.git("rev-parse", this.branch),
        repo: { id: this.isFromAFork ? 2 : 1 },
      };
      return {
        number: 7,
        title: "Round the tax",
        user: { login: "maintainer" },
        html_url: `${url.origin}/pull/7`,
        head,
        base: { ref: "main", repo: { id: 1 } },
        merged: this.isMerged,
      };
    }
    if (path.endsWith("/permission")) return { permission: "write" };
    if (path === "/branches/main") return { name: "main", commit: { sha: this.git("rev-parse", "main") } };
    if (path.endsWith("/status")) return { statuses: [] };
    if (path === "/actions/runs") return { workflow_runs: [] };
    if (path.endsWith("/check-runs"))
      return { check_runs: [{ id: 1, name: "ci", status: "completed", conclusion: "success" }] };
    return path ? [] : { default_branch: "main" };
  }

  private transfer({ request, url, body, response }: Visit) {
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: this.root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "test",
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
    };
    const said = execFileSync("git", ["http-backend"], { env, input: body });
    const end = said.indexOf("\r\n\r\n");
    response.setHeader("content-type", /Content-Type: (.*)/.exec(String(said.subarray(0, end)))?.[1] ?? "");
    response.write(said.subarray(end + 4));
  }
}
