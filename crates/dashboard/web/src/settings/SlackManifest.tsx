import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useOne } from "../api/reads";
import { Action } from "../ui/Action";
import { Fold } from "../ui/Fold";
import { Loaded } from "../ui/Loaded";
import { Verbatim } from "../ui/Verbatim";

/** The app comes before its source, which takes the app's secrets. */
export function SlackManifest({ source }: { source: string }): JSX.Element {
  return (
    <section class="stack tight" aria-label="Slack's app">
      <h3>Slack's app</h3>
      <p class="quiet">
        Create an app in Slack from the manifest, and install it. Store its signing secret and its bot token
        under Secrets, and name both here.
      </p>
      {source ? <Manifest key={source} id={source} /> : <p>Give the source a name to get its manifest.</p>}
    </section>
  );
}

function Manifest({ id }: { id: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  const manifest = useOne(["fixed", "manifest", id], () =>
    api.GET("/v1/sources/{id}/manifest", { params: { path: { id } } }),
  );
  return (
    <Loaded read={manifest}>
      {(manifest) => {
        const text = JSON.stringify(manifest, null, 2);
        return (
          <>
            <Fold summary="The manifest">
              {() => (
                <div class="selectable">
                  <Verbatim text={text} />
                </div>
              )}
            </Fold>
            {/* A page served over plain HTTP has no clipboard. */}
            {isSecureContext && (
              <div class="row">
                <Action run={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}>
                  Copy the manifest
                </Action>
                <output class="quiet">{isCopied && "Copied."}</output>
              </div>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
