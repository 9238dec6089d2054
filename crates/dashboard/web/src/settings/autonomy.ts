import type { Schemas } from "../api/types";

export const LEVELS: Record<Schemas["AutonomyLevel"], string> = {
  full: "Never asks.",
  semi: "Asks before anything leaves the sandbox.",
  supervised: "Asks before every change.",
  locked: "Asks before every tool call.",
};
