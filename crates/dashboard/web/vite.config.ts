import { defineConfig } from "vite";

const server = process.env.TASKYARD_URL ?? "http://127.0.0.1:7420";

export default defineConfig({
  // So that it also works behind a proxy that puts it under a path.
  base: "./",
  // The content security policy allows no `data:` URLs.
  build: { assetsInlineLimit: 0, target: "es2022" },
  server: { proxy: { "^/(v1|internal|openapi.json)": { target: server, ws: true } } },
});
