// Both are lists of amounts, which a screen reader reads as such.

import type { JSX } from "preact";
import { dollars } from "../ui/format";

type Amounts = [name: string, microcents: number][];

const largest = (amounts: Amounts): number => Math.max(1, ...amounts.map(([, amount]) => amount));

export function Columns({ of }: { of: Amounts }): JSX.Element {
  const top = largest(of);
  return (
    <div>
      <p class="quiet">{dollars(top)}</p>
      <ol class="chart">
        {of.map(([name, amount]) => (
          <li key={name} title={`${name}: ${dollars(amount)}`}>
            <span style={{ height: `${(100 * amount) / top}%` }} />
            <span class="unseen">{`${name}: ${dollars(amount)}`}</span>
          </li>
        ))}
      </ol>
      <p class="row quiet" aria-hidden="true">
        <span class="grow">{of[0]?.[0]}</span>
        {of.at(-1)?.[0]}
      </p>
    </div>
  );
}

export function Ranking({ of }: { of: Amounts }): JSX.Element {
  const top = largest(of);
  return (
    <ol class="stack tight">
      {of
        .toSorted(([, one], [, other]) => other - one)
        .map(([name, amount]) => (
          <li key={name}>
            <p class="row">
              <span class="grow">{name}</span>
              <strong>{dollars(amount)}</strong>
            </p>
            <progress aria-label={name} value={amount} max={top} />
          </li>
        ))}
    </ol>
  );
}
