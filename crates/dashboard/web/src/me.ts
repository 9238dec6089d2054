import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Me, Role } from "./api/types";

/** Each may do all that those before it may. */
const ROLES: Role[] = ["viewer", "member", "approver", "admin"];

export const MeContext = createContext<Me | undefined>(undefined);

export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("nobody is signed in");
  return me;
}

export function useMay(role: Role): boolean {
  return ROLES.indexOf(useMe().role) >= ROLES.indexOf(role);
}
