import type { ComponentChildren, JSX } from "preact";
import type { Pages, Read } from "../api/reads";
import { Notice } from "./Notice";
import { Said } from "./Said";

interface Props<T> {
  read: Read<T>;
  children: (data: T) => ComponentChildren;
}

/** What was read stays in view while the server is away. */
export function Loaded<T>({ read: { data, error }, children }: Props<T>): JSX.Element {
  if (data !== undefined) return <>{children(data)}</>;
  return error ? (
    <Notice tone="bad">
      <Said text={error.message} />
    </Notice>
  ) : (
    <p class="loading">Loading…</p>
  );
}

interface ListProps<T> {
  read: Pages<T>;
  empty: ComponentChildren;
  children: (items: T[]) => ComponentChildren;
}

export function Listed<T>({ read, empty, children }: ListProps<T>): JSX.Element {
  return (
    <>
      <Loaded read={read}>
        {(items) => (items.length ? children(items) : <p class="empty">{empty}</p>)}
      </Loaded>
      {read.more && (
        <button type="button" class="more" onClick={read.more}>
          Show more
        </button>
      )}
    </>
  );
}
