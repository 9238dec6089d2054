import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne } from "../api/reads";
import type { Schemas } from "../api/types";
import { counted, dollars } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Due } from "../ui/Time";

/** A hold has no event. The server answers this from memory. */
const HOLDS_EVERY_MS = 2000;

export function Month(): JSX.Element {
  return (
    <Loaded read={useOne(["spend", "month"], () => api.GET("/v1/budget"), HOLDS_EVERY_MS)}>
      {({ limit_microcents: limit, spent_microcents: spent, ...budget }) => {
        const { held_microcents: held, unconfirmed_microcents: unconfirmed } = budget;
        const used = spent + held + unconfirmed;
        return (
          <section class="stack tight" aria-label="This month">
            <dl class="tiles">
              <Tile name="Spent this month" value={dollars(spent)} />
              <Tile name="Held for calls in flight" value={dollars(held)} />
              <Tile name="Unconfirmed" value={dollars(unconfirmed)} />
              <Tile name={`Left of ${dollars(limit)}`} value={dollars(Math.max(0, limit - used))} />
            </dl>
            <progress aria-label="Of the month's budget" value={used} max={limit} />
            {budget.quotas?.map((quota) => (
              <Quota key={quota.provider} of={quota} />
            ))}
          </section>
        );
      }}
    </Loaded>
  );
}

export function Tile({ name, value }: { name: string; value: string }): JSX.Element {
  return (
    <div class="panel">
      <dt>{name}</dt>
      <dd>{value}</dd>
    </div>
  );
}

function Quota({ of }: { of: Schemas["QuotaView"] }): JSX.Element {
  return (
    <p class="dotted">
      <strong>Quota of {of.provider}</strong>
      {of.requests && (
        <span>
          {of.used_requests.toLocaleString()} of {counted(of.requests, "request")}
        </span>
      )}
      {of.tokens && (
        <span>
          {of.used_tokens.toLocaleString()} of {counted(of.tokens, "token")}
        </span>
      )}
      <span>
        renews <Due at={of.renews_at} />
      </span>
    </p>
  );
}
