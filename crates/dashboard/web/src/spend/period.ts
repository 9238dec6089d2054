// Budgets go by UTC days, and so does this page.

const DAY_MS = 86_400_000;

export interface Period {
  from: string;
  to: string;
}

const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

export function periods(): Record<string, Period> {
  const now = new Date();
  const monthStart = (offset: number): number => Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + offset);
  const lastDays = (days: number): Period => ({ from: dayOf(+now - (days - 1) * DAY_MS), to: dayOf(+now) });
  return {
    this_month: { from: dayOf(monthStart(0)), to: dayOf(+now) },
    last_month: { from: dayOf(monthStart(-1)), to: dayOf(monthStart(0) - DAY_MS) },
    last_7_days: lastDays(7),
    last_90_days: lastDays(90),
  };
}

export function daysOf({ from, to }: Period): string[] {
  const length = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
  return Array.from({ length }, (_, offset) => dayOf(Date.parse(from) + offset * DAY_MS));
}
