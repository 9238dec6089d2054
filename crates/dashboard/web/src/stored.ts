import { useEffect, useReducer } from "preact/hooks";

/** Renders again whenever the window has this event. */
export function useWindowEvent(type: string): void {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useEffect(() => {
    const listener = (): void => redraw();
    addEventListener(type, listener);
    // It may have happened since the render.
    redraw();
    return () => removeEventListener(type, listener);
  }, [type]);
}

/** A text that outlives the page and is the same in all its tabs. */
export class Stored {
  constructor(private readonly name: string) {}

  get(): string | null {
    return localStorage.getItem(this.name);
  }

  set(value: string | null): void {
    if (value === null) localStorage.removeItem(this.name);
    else localStorage.setItem(this.name, value);
    // The browser tells only the other tabs.
    dispatchEvent(new Event("storage"));
  }
}

export function useStored(stored: Stored): string | null {
  useWindowEvent("storage");
  return stored.get();
}
