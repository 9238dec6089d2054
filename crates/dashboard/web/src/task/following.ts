import type { RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";

/** Keeps the end of a growing element in view, for a reader who is at its end and is not typing. */
export function useFollowing(isGrowing: boolean): RefObject<HTMLElement> {
  const ref = useRef<HTMLElement>(null);
  useEffect(() => {
    const element = ref.current;
    if (!element || !isGrowing) return;
    let before = element.offsetHeight;
    const observer = new ResizeObserver(() => {
      const { top, bottom, height } = element.getBoundingClientRect();
      const wasAtEnd = top + before > 0 && top + before <= innerHeight;
      const isTyping = document.activeElement?.matches("textarea, input");
      if (wasAtEnd && bottom > innerHeight && !isTyping) element.scrollIntoView({ block: "end" });
      before = height;
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [isGrowing]);
  return ref;
}
