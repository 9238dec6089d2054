import createClient from "openapi-fetch";
import { Stored } from "../stored";
import type { paths } from "./schema";
import type { Schemas } from "./types";

export const BASE_URL = new URL(".", location.href).href.slice(0, -1);

/** The token that the page acts with. An API key is exchanged for one, and never stored. */
export const token = new Stored("taskyard.token");

/** The server's answer to a request that it did not carry out. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
    /** Of a file, each with its place. */
    readonly faults: Schemas["FileFault"][] = [],
    /** Dotted. The message then starts with it. */
    readonly field?: string,
  ) {
    super(detail);
  }
}

/** Whether the same request would meet the same answer again. */
export function isFinal(error: unknown): error is Refusal {
  return error instanceof Refusal && error.status < 500 && error.status !== 429;
}

export const api = createClient<paths>({ baseUrl: BASE_URL });

api.use({
  onRequest({ request }) {
    const held = token.get();
    if (held && !request.headers.has("authorization")) request.headers.set("authorization", `Bearer ${held}`);
  },
  async onResponse({ request, response, schemaPath }) {
    if (response.ok) return;
    const isOurs = request.headers.get("authorization") === `Bearer ${token.get()}`;
    if (response.status === 401 && isOurs && schemaPath !== "/v1/sign-in") token.set(null);
    // A proxy's error page is no problem document.
    const problem: Partial<Schemas["Problem"]> = await response.json().catch(() => ({}));
    throw new Refusal(
      response.status,
      problem.detail ?? `The server answered ${response.status}.`,
      problem.faults,
      problem.field ?? undefined,
    );
  },
  onError: () => new Error("The server cannot be reached."),
});

/** The header with which a PUT replaces nothing. */
export const ONLY_IF_NEW = { "If-None-Match": "*" };

/** The header with which a write replaces only what this answer had. */
export function ifUnchanged(response?: Response): { "If-Match"?: string } {
  return { "If-Match": response?.headers.get("etag") ?? undefined };
}

/** For a write with `ONLY_IF_NEW`. */
export async function asNew<T>(name: string, write: Promise<T>): Promise<T> {
  try {
    return await write;
  } catch (error) {
    throw error instanceof Refusal && error.status === 412 ? new Error(`${name} exists already.`) : error;
  }
}

export type Answer<T> = Promise<{ data?: T; response: Response }>;

/** Every other outcome has thrown. */
export async function body<T>(answer: Answer<T>): Promise<T> {
  return (await answer).data as T;
}

/** `crypto.randomUUID` is missing on a page served over plain HTTP. */
export function randomText(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(32));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The browser forgets its token even if the server cannot be told. */
export async function signOut(): Promise<void> {
  await api.POST("/v1/sign-out").catch(() => undefined);
  sessionStorage.clear();
  token.set(null);
}
