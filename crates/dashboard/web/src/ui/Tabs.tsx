import type { JSX } from "preact";

interface Props {
  label: string;
  /** Each one's link, by its name. */
  tabs: Record<string, string>;
  current: string;
}

export function Tabs({ label, tabs, current }: Props): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {Object.entries(tabs).map(([name, href]) => (
        <a key={name} href={href} aria-current={name === current && "page"}>
          {name}
        </a>
      ))}
    </nav>
  );
}
