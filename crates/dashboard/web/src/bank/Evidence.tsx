// An edit of a harness and its scores, alike in a round, in the bank and in an approval.

import type { JSX } from "preact";
import type { Schemas } from "../api/types";
import { Arguments } from "../task/ToolArguments";
import { Facts } from "../ui/Facts";
import { chance, words } from "../ui/format";

interface Props {
  cause: Schemas["FailureCode"];
  edit?: Schemas["Edit"] | null;
  scores?: Schemas["Scores"] | null;
}

function tally({ wins, losses, both_passed, both_failed }: Schemas["Pairs"]): string {
  return `${wins} won, ${losses} lost, ${both_passed} passed by both, ${both_failed} failed by both`;
}

/** A model wrote it and an agent will read it, so it is never drawn as Markdown. */
function contentOf(edit: Schemas["Edit"]): object {
  if (edit.part === "prompt") {
    return edit.old ? { Replaces: edit.old, With: edit.new } : { "Added at the end": edit.new };
  }
  const { part: _, ...content } = edit;
  return Object.fromEntries(Object.entries(content).map(([name, value]) => [words(name), value]));
}

export function Evidence({ cause, edit, scores }: Props): JSX.Element {
  const facts = {
    Edits: edit && words(edit.part),
    Against: words(cause),
    Cases: scores && tally(scores.cases),
    "Held out": scores && tally(scores.held_out),
    "Sign test": scores && `p = ${chance(scores.p_value)}, with a threshold of ${chance(scores.threshold)}`,
    "Seen at work": scores && (scores.took_effect ? "Yes" : "No"),
  };
  return (
    <>
      {edit && <Arguments of={contentOf(edit)} />}
      <Facts of={facts} />
    </>
  );
}
