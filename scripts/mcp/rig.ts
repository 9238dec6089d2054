// The dashboard's rig, with the example server beside it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { test as base } from "../../crates/dashboard/web/tests/rig";

export { call, expect, gate } from "../../crates/dashboard/web/tests/rig";
export { site } from "../../crates/dashboard/web/tests/rig/site";
export type { Team } from "../../crates/dashboard/web/tests/rig/team";

const MODULES = fileURLToPath(new URL("node_modules", import.meta.url));
const EXAMPLE = `${MODULES}/@modelcontextprotocol/server-everything/dist/index.js`;
/** It cannot say which port it was given, and on the trial's own network this one is free. */
const PORT = "3001";

export const OVER_HTTP = { url: `http://127.0.0.1:${PORT}/mcp` };
export const OVER_STDIO = { command: `node '${EXAMPLE}' stdio` };

export const test = base.extend<object, { example: undefined }>({
  example: [
    async ({ yard }, use) => {
      const server = spawn(process.execPath, [EXAMPLE, "streamableHttp"], {
        env: { PORT },
        stdio: ["ignore", "ignore", "pipe"],
      });
      const [said] = await once(server.stderr, "data");
      if (!String(said).includes("listening")) throw new Error(`the example server said: ${said}`);

      // Only the operator can show the sandbox a folder, and that takes a restart.
      const file = `${yard.folder}/config.yaml`;
      const config = { ...JSON.parse(readFileSync(file, "utf8")), sandbox: { read_only_paths: [MODULES] } };
      writeFileSync(file, JSON.stringify(config));
      await yard.end("SIGTERM");
      await yard.boot();

      await use(undefined);
      server.kill();
    },
    { scope: "worker", auto: true },
  ],
});
