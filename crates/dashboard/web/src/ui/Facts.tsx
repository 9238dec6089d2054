import type { ComponentChildren, JSX } from "preact";

/** Those without a value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  const known = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
