import type { JSX } from "preact";
import { api } from "../api/client";
import { useStop } from "../api/configuration";
import { useMay } from "../me";
import { Action, Prompt } from "../ui/Action";
import { Field } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";

export function StopSwitch(): JSX.Element {
  const isAdmin = useMay("admin");
  return (
    <Loaded read={useStop()}>
      {({ server, tenant }) => (
        <div class="panel stack">
          <p>
            While it is on, every task halts at its next step, and nothing is pushed or merged. No work is
            lost.
          </p>
          {server && (
            <Notice tone="warn">
              The operator has stopped the whole server, and only they can lift that.
            </Notice>
          )}
          <p>
            <strong>The switch is {tenant ? "on" : "off"}.</strong>{" "}
            {tenant && (
              <>
                {tenant.by.name} turned it on <Ago at={tenant.at} />.
              </>
            )}
          </p>
          {isAdmin && (
            <div>
              {tenant ? (
                <Action tone="primary" run={() => api.DELETE("/v1/stop")}>
                  Let work go on
                </Action>
              ) : (
                <Engage />
              )}
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}

function Engage(): JSX.Element {
  return (
    <Prompt
      label="Stop all work"
      title="Stop all work?"
      submit="Stop"
      tone="danger"
      send={({ reason }) => api.PUT("/v1/stop", { body: { reason: reason || undefined } })}
    >
      <Field label="Reason" hint="Everyone in the tenant sees it.">
        <input name="reason" />
      </Field>
    </Prompt>
  );
}
