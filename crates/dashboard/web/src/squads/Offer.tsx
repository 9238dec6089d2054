import type { JSX } from "preact";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { Facts } from "../ui/Facts";
import { isNeeded } from "../workflows/inputs";
import { Dispatch } from "./Dispatch";
import { inputsOf } from "./inputs";

/** One workflow of the catalogue. */
export function Offer({ entry }: { entry: Schemas["CatalogueEntry"] }): JSX.Element {
  const mayDispatch = useMay("member");
  const inputs = inputsOf(entry).map((input) => (isNeeded(input) ? input.name : `${input.name} (optional)`));
  const missing = entry.missing_secrets.join(", ");
  return (
    <article class="offer panel stack tight" aria-label={entry.id}>
      <h2>{entry.id}</h2>
      <p>{entry.summary}</p>
      <Facts
        of={{
          Inputs: inputs.join(", ") || "None",
          Outcome: entry.outcome,
          Lacks: missing && <span class="warn-text">{missing}</span>,
        }}
      />
      <div class="row">
        <p class="quiet dotted grow">
          <span>
            <a href={`#/squads/${entry.squad}`}>{entry.squad}</a>
          </span>
          <span>{entry.agent}</span>
        </p>
        {mayDispatch && !missing && <Dispatch entry={entry} />}
      </div>
    </article>
  );
}
