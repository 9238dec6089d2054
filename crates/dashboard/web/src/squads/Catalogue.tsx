import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import { Listed } from "../ui/Loaded";
import { Frame } from "./Frame";
import { Offer } from "./Offer";

export function Catalogue(): JSX.Element {
  const entries = usePages(["configuration", "catalogue"], (query) =>
    api.GET("/v1/catalogue", { params: { query } }),
  );
  return (
    <Frame title="Catalogue">
      <Listed read={entries} empty="No installed squad publishes a workflow.">
        {(items) => (
          <div class="offers">
            {items.map((entry) => (
              <Offer key={`${entry.squad}/${entry.id}`} entry={entry} />
            ))}
          </div>
        )}
      </Listed>
    </Frame>
  );
}
