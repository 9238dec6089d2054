import { useLayoutEffect } from "preact/hooks";

/** Single keys, which mean nothing while a person types or a dialog is open. */
export function useKeys(actions: Record<string, () => void>): void {
  // Before the paint, so that a key acts on what the person sees.
  useLayoutEffect(() => {
    function listener(event: KeyboardEvent): void {
      const isTyping =
        event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
      const action = actions[event.key];
      if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
