import type { JSX } from "preact";
import { api } from "../api/client";
import { type Read, useOne } from "../api/reads";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { Action, Prompt } from "../ui/Action";
import { Field } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";

/** A tenant without goals gets no event for the `STOP` file. */
const READ_EVERY_MS = 30_000;

function useEvolveStop(): Read<Schemas["EvolveStopView"]> {
  return useOne(["configuration", "evolve-stop"], () => api.GET("/v1/evolve/stop"), READ_EVERY_MS);
}

export function EvolveStop(): JSX.Element | null {
  const stop = useEvolveStop().data;
  if (!useMay("admin") || !stop) return null;
  if (stop.tenant) {
    return stop.stop_file ? null : (
      <Action tone="primary" run={() => api.DELETE("/v1/evolve/stop")}>
        Let evolve go on
      </Action>
    );
  }
  return (
    <Prompt
      label="Stop evolve"
      title="Stop evolve?"
      submit="Stop"
      tone="danger"
      send={({ reason }) => api.PUT("/v1/evolve/stop", { body: { reason: reason || undefined } })}
    >
      <p>Goals' runs and the bank's rounds halt at their next step, and none starts. Other work goes on.</p>
      <Field label="Reason" hint="Everyone in the tenant sees it.">
        <input name="reason" />
      </Field>
    </Prompt>
  );
}

export function EvolveStopped(): JSX.Element | null {
  const stop = useEvolveStop().data;
  if (!stop?.stopped) return null;
  const { tenant, stop_file } = stop;
  return (
    <Notice tone="warn">
      <strong>Evolve is stopped</strong>
      {tenant && (
        <span class="detail">
          {tenant.by.name} stopped it <Ago at={tenant.at} />
          {tenant.reason ? `: ${tenant.reason}` : "."}
        </span>
      )}
      {stop_file && (
        <span class="detail">
          The server's data folder has a <code>STOP</code> file, which only the operator can remove.
        </span>
      )}
    </Notice>
  );
}
