import { site } from "./site";

const LOOK_UP = {
  name: "look_up",
  description: "Finds a page of the handbook.",
  inputSchema: { type: "object", properties: { topic: { type: "string" } } },
};

/** An MCP server that lists one tool. Returns its address. */
export function serveHandbook() {
  return site(({ request, body, response }) => {
    const { id, method, params } = JSON.parse(String(body) || "{}");
    if (id === undefined) {
      response.statusCode = request.method === "POST" ? 202 : 405;
      return undefined;
    }
    const serverInfo = { name: "handbook", version: "1" };
    const results: Record<string, object> = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
      "tools/list": { tools: [LOOK_UP] },
    };
    const result = results[method];
    return {
      jsonrpc: "2.0",
      id,
      ...(result ? { result } : { error: { code: -32601, message: "no such method" } }),
    };
  });
}
