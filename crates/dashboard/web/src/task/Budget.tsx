import type { JSX } from "preact";
import { useSettings } from "../api/configuration";
import { Field } from "../ui/Form";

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
