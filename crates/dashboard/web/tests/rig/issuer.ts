// An OpenID Connect issuer at which one person is already signed in.

import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { site } from "./site";

export const CLIENT = { id: "dashboard", secret: "the-clients-secret" };

export class Issuer {
  /** What it says of that person. */
  claims: object = {};
  private keys = generateKeyPairSync("rsa", { modulusLength: 2048 });
  private grants = new Map<string, URLSearchParams>();

  serve() {
    return site(({ request, url, body, response }) => {
      switch (url.pathname) {
        case "/authorize": {
          const code = randomUUID();
          this.grants.set(code, url.searchParams);
          const back = new URLSearchParams({ code, state: url.searchParams.get("state") ?? "" });
          response.writeHead(302, { location: `${url.searchParams.get("redirect_uri")}?${back}` });
          return undefined;
        }
        case "/token":
          return this.grant(url.origin, new URLSearchParams(String(body)), request.headers.authorization);
        case "/keys":
          return { keys: [this.keys.publicKey.export({ format: "jwk" })] };
        default:
          return {
            authorization_endpoint: `${url.origin}/authorize`,
            token_endpoint: `${url.origin}/token`,
            jwks_uri: `${url.origin}/keys`,
          };
      }
    });
  }

  private grant(iss: string, form: URLSearchParams, authorization?: string) {
    const asked = this.grants.get(form.get("code") ?? "");
    this.grants.delete(form.get("code") ?? "");
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const isRight =
      authorization === `Basic ${btoa(`${CLIENT.id}:${CLIENT.secret}`)}` &&
      asked?.get("code_challenge") === challenge &&
      asked.get("redirect_uri") === form.get("redirect_uri");
    if (!isRight) return { error: "invalid_grant" };
    const claims = {
      iss,
      aud: CLIENT.id,
      sub: "u-1",
      exp: Math.round(Date.now() / 1000) + 60,
      ...this.claims,
    };
    const text = [{ alg: "RS256" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return {
      id_token: `${text}.${sign("sha256", Buffer.from(text), this.keys.privateKey).toString("base64url")}`,
    };
  }
}
