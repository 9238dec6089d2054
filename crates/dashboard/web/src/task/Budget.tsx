import type { JSX } from "preact";
import { useSettings } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Field } from "../ui/Form";
import { spent } from "../ui/format";

/** Left empty, it is the tenant's limit for a task. */
export function BudgetField({ hint }: { hint?: string }): JSX.Element {
  const limit = useSettings().data?.budget?.per_task_limit;
  return (
    <Field label="Budget in dollars" hint={hint}>
      <input name="budget" type="number" min={0} step="any" placeholder={limit?.toString()} />
    </Field>
  );
}

export function budgetIn({ budget }: Record<string, string>): number | undefined {
  return budget ? Number(budget) : undefined;
}

/** For work that goes on after it has ended. */
export function NewBudget({ of }: { of: Schemas["Money"] }): JSX.Element {
  return (
    <Field
      label="New budget in dollars"
      hint={`For all of it. It has spent ${spent(of)}. Empty keeps the limit.`}
    >
      <input name="budget" type="number" min={0} step="any" />
    </Field>
  );
}
