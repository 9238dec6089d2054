import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Visit {
  request: IncomingMessage;
  url: URL;
  body: Buffer;
  response: ServerResponse;
}

/** Serves on loopback until the process ends, and returns the address. What `answer` returns is sent as JSON. */
export async function site(answer: (visit: Visit) => unknown) {
  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? "", `http://${request.headers.host}`);
    const json = await answer({ request, url, body: await buffer(request), response });
    if (json === undefined) response.end();
    else response.setHeader("content-type", "application/json").end(JSON.stringify(json));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
