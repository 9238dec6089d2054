// Every view is named in the address's fragment, so the server has one page to serve.

import { useEffect } from "preact/hooks";
import { useWindowEvent } from "./stored";

export interface Place {
  path: string[];
  query: URLSearchParams;
}

function here(): Place {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query) };
}

export function usePlace(): Place {
  useWindowEvent("hashchange");
  return here();
}

export function go(href: string): void {
  location.hash = href;
}

/** A link to this view with other parameters. An empty one is left out. */
export function varied(changes: Record<string, string>): string {
  const { path, query } = here();
  const kept = Object.entries({ ...Object.fromEntries(query), ...changes }).filter(([, value]) => value);
  return `#/${path.join("/")}${kept.length ? `?${new URLSearchParams(kept)}` : ""}`;
}

/** Goes there without a new entry in the history. */
export function vary(changes: Record<string, string>): void {
  location.replace(varied(changes));
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Taskyard`;
  }, [title]);
}
