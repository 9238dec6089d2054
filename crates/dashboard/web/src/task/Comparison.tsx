// A fork beside its original.

import type { JSX } from "preact";
import { Facts } from "../ui/Facts";
import { costOf, counting, dollars } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Changes } from "./Changes";
import { Outcome } from "./Outcome";
import { Failed, useTask } from "./Standing";

export function Comparison({ original, fork }: { original: string; fork: string }): JSX.Element {
  return (
    <div class="comparison">
      <Side name="Original" id={original} />
      <Side name="Fork" id={fork} />
    </div>
  );
}

function Side({ name, id }: { name: string; id: string }): JSX.Element {
  return (
    <section aria-label={name}>
      <h2>
        <a href={`#/tasks/${id}`}>{name}</a>
      </h2>
      <Loaded read={useTask(id)}>
        {(task) => {
          const inherited = task.forked_from?.inherited_cost_microcents ?? 0;
          const facts = {
            Status: <Outcome of={task} />,
            "Own cost": costOf(task),
            "Inherited cost": dollars(inherited),
            Together: <strong>{dollars(counting(task) + inherited)}</strong>,
            "Steps kept": task.forked_from?.step,
          };
          return (
            <>
              <div class="panel">
                <Facts of={facts} />
              </div>
              <div class="panel stack tight">
                <h3>Result</h3>
                {task.error && <Failed with={task.error} />}
                {task.result ? <Markdown text={task.result} /> : <p class="quiet">None.</p>}
              </div>
              <div>
                <Changes id={id} />
              </div>
            </>
          );
        }}
      </Loaded>
    </section>
  );
}
