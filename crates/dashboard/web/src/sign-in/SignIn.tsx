import { useMutation } from "@tanstack/preact-query";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { api, token } from "../api/client";
import { useOne } from "../api/reads";
import icon from "../icon.svg";
import { usePlace, useTitle } from "../place";
import { Action } from "../ui/Action";
import { Field, Form } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { isBackFromIssuer, leaveForIssuer, signInByIssuer, signInByKey, signInByLink } from "./ways";

export function SignIn(): JSX.Element {
  useTitle("Sign in");
  const { path, query } = usePlace();
  const code = query.get("code");
  const ways = useOne(["fixed", "sign-in"], () => api.GET("/v1/sign-in"));
  const issuer = ways.data?.oidc_url;
  const { mutate: arrive, error } = useMutation({ mutationFn: (way: () => Promise<void>) => way() });
  // Somebody else's link must not move a signed-in person to another tenant unnoticed.
  const mustAsk = code !== null && token.get() !== null;

  useEffect(() => {
    if (isBackFromIssuer()) arrive(signInByIssuer);
    else if (code && token.get() === null) arrive(() => signInByLink(code));
  }, [code, arrive]);

  async function byKey({ key = "" }: Record<string, string>): Promise<void> {
    await signInByKey(key);
    if (path[0] === "sign-in") location.replace("#/");
  }

  return (
    <main class="doorway stack">
      <h1 class="row">
        <img src={icon} alt="" width={36} height={36} /> Sign in to Taskyard
      </h1>
      {error && <Notice tone="bad">{error.message}</Notice>}
      {mustAsk && (
        <div class="panel stack">
          <p>This link takes the place of your present sign-in.</p>
          <div class="row">
            <Action tone="primary" run={() => signInByLink(code)}>
              Use the link
            </Action>
            <a href="#/">Stay as I am</a>
          </div>
        </div>
      )}
      {issuer && (
        <Action tone="primary" run={() => leaveForIssuer(issuer)}>
          Continue with single sign-on
        </Action>
      )}
      {ways.error && <Notice tone="warn">{ways.error.message}</Notice>}
      <div class="panel">
        <Form submit="Sign in" send={byKey}>
          <Field label="API key" hint="The browser keeps a token for a week, and never the key.">
            <input name="key" type="password" autocomplete="off" required pattern="\s*[!-~]+\s*" />
          </Field>
        </Form>
      </div>
      <p class="quiet">
        Or run <code>taskyard dashboard</code> for a link that signs you in once.
      </p>
    </main>
  );
}
