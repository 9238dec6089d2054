import { useLayoutEffect } from "preact/hooks";
import { Stored, useStored } from "../stored";

/** `light` or `dark`. Without one the system's holds. */
export const theme = new Stored("taskyard.theme");

export function useTheme(): void {
  const chosen = useStored(theme);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen ?? "";
  }, [chosen]);
}
