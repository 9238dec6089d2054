// The three ways to get a token.

import { api, body, randomText, token } from "../api/client";

const WEEK_SECONDS = 7 * 24 * 3600;
const DEPARTURE = "taskyard.departure";

/** What a tab must remember while it is at the issuer. */
interface Departure {
  state: string;
  verifier: string;
  view: string;
}

export async function signInByKey(key: string): Promise<void> {
  const headers = { authorization: `Bearer ${key.trim()}` };
  const { role } = await body(api.GET("/v1/me", { headers }));
  const made = await body(api.POST("/v1/tokens", { headers, body: { role, ttl_seconds: WEEK_SECONDS } }));
  token.set(made.token);
}

export async function signInByLink(code: string): Promise<void> {
  const made = await body(api.POST("/v1/sign-in", { body: { code } }));
  token.set(made.token);
  location.replace("#/");
}

/** The authorization code flow, with PKCE. */
export async function leaveForIssuer(authorizationUrl: string): Promise<void> {
  if (!isSecureContext) throw new Error("Single sign-on needs this page to be served over HTTPS.");
  const view = location.hash.startsWith("#/sign-in") ? "" : location.hash;
  const departure: Departure = { state: randomText(), verifier: randomText(), view };
  sessionStorage.setItem(DEPARTURE, JSON.stringify(departure));
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(departure.verifier));
  const base64 = btoa(String.fromCharCode(...new Uint8Array(digest)));
  const url = new URL(authorizationUrl);
  url.searchParams.set("state", departure.state);
  url.searchParams.set("code_challenge", base64.replaceAll("+", "-").replaceAll("/", "_").replace("=", ""));
  url.searchParams.set("code_challenge_method", "S256");
  location.assign(url);
}

export function isBackFromIssuer(): boolean {
  return new URLSearchParams(location.search).has("state");
}

/** A stranger's link can pose as a return, but not as one that this tab waits for. */
export function isAwaitedBack(): boolean {
  return isBackFromIssuer() && sessionStorage.getItem(DEPARTURE) !== null;
}

export async function signInByIssuer(): Promise<void> {
  const answer = new URLSearchParams(location.search);
  const departure: Departure | null = JSON.parse(sessionStorage.getItem(DEPARTURE) ?? "null");
  sessionStorage.removeItem(DEPARTURE);
  history.replaceState(null, "", location.pathname + (departure?.view ?? ""));
  if (departure?.state !== answer.get("state")) throw new Error("This sign-in did not start in this tab.");
  const code = answer.get("code");
  if (!code) throw new Error(`The issuer refused: ${answer.get("error_description") ?? answer.get("error")}`);
  const made = await body(
    api.POST("/v1/sign-in/oidc", { body: { code, code_verifier: departure.verifier } }),
  );
  token.set(made.token);
}
