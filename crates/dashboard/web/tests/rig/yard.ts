// The real server, with its own Postgres.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { CLIENT, Issuer } from "./issuer";
import { Model } from "./model";
import { Team } from "./team";

const OPERATOR_KEY = "an-operator-key-that-is-long-enough";
const BINARY = process.env.TASKYARD_BINARY ?? "../../../target/debug/taskyard";

export class Yard {
  readonly folder = mkdtempSync(`${tmpdir()}/yard-`);
  readonly model = new Model();
  readonly issuer = new Issuer();
  url = "http://127.0.0.1:0";
  /** The link that `serve` printed. */
  signInUrl = "";
  private process?: ChildProcess;
  private tenants = 0;

  static async start() {
    const yard = new Yard();
    chmodSync(yard.folder, 0o711);
    const price = { input_usd_per_mtok: 10, output_usd_per_mtok: 100 };
    const scripted = {
      protocol: "openai-chat",
      base_url: await yard.model.serve(),
      models: { scripted: price },
    };
    const client = { id: CLIENT.id, secret_env: "CLIENT_SECRET" };
    const oidc = { issuer: await yard.issuer.serve(), audience: "api", client };
    const executors = {
      shell: { kind: "external-command", command: ["sh", "-c", "echo Written from outside."] },
    };
    const config = {
      providers: { local: scripted },
      executors,
      oidc,
      graceful_shutdown: { strategy: "immediate" },
    };
    writeFileSync(`${yard.folder}/config.yaml`, JSON.stringify(config));
    await yard.boot();
    return yard;
  }

  /** On the port that it had before, unless it is given another. */
  async boot(port = new URL(this.url).port) {
    const env = {
      PATH: process.env.PATH,
      CLIENT_SECRET: CLIENT.secret,
      TASKYARD_CONFIG: `${this.folder}/config.yaml`,
      TASKYARD_DATA_DIR: `${this.folder}/data`,
      TASKYARD_LOG: "error",
      TASKYARD_OPERATOR_KEY: OPERATOR_KEY,
    };
    const words = ["serve", "--json", "--listen", `127.0.0.1:${port}`];
    const server = spawn(BINARY, words, { env, stdio: ["ignore", "pipe", "inherit"] });
    this.process = server;
    const [line] = await once(createInterface(server.stdout), "line");
    const started = JSON.parse(line);
    if (!started.url) throw new Error(`the server did not start: ${line}`);
    [this.url, this.signInUrl] = [started.url, started.sign_in_url];
  }

  async end(signal: NodeJS.Signals) {
    if (this.process?.kill(signal)) await once(this.process, "exit");
  }

  async remove() {
    await this.end("SIGTERM");
    rmSync(this.folder, { recursive: true, force: true });
  }

  async tenant() {
    const id = `acme-${++this.tenants}`;
    const terms = {
      id,
      private_ranges: ["127.0.0.1/32"],
      max_queued_tasks: 20_000,
      max_requests_per_second: 100_000,
    };
    const { admin_key } = await new Team(this, "", OPERATOR_KEY).send("POST", "/v1/tenants", terms);
    return new Team(this, id, admin_key);
  }
}
