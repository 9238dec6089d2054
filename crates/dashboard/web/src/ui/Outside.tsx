import type { ComponentChildren, JSX } from "preact";

/** A link whose address came from a ticket, a forge or a model. Any but a web or mail address stays text. */
export function Outside({ to, children }: { to?: string | null; children: ComponentChildren }): JSX.Element {
  if (!to || !/^(https?:\/\/|mailto:)/i.test(to)) return <>{children}</>;
  return (
    <a href={to} title={to} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}
