import type { ComponentChildren, JSX } from "preact";
import type { Pages } from "../api/reads";
import { words } from "./format";
import { Listed } from "./Loaded";

interface Props<T> {
  read: Pages<T>;
  empty: ComponentChildren;
  id: (item: T) => string | number;
  /** By heading. */
  columns: Record<string, (item: T) => ComponentChildren>;
}

/** On a phone each row is a card. */
export function Table<T>({ read, empty, id, columns }: Props<T>): JSX.Element {
  return (
    <Listed read={read} empty={empty}>
      {(items) => (
        <table class="rows">
          <thead>
            <tr>
              {Object.keys(columns).map((heading) => (
                <th key={heading} scope="col">
                  {words(heading)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {items.map((item) => (
              <tr key={id(item)}>
                {Object.entries(columns).map(([heading, cell]) => (
                  <td key={heading} data-heading={words(heading)}>
                    <div>{cell(item)}</div>
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Listed>
  );
}
