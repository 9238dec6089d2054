import type { Schemas } from "../api/types";

const MICROCENTS_PER_DOLLAR = 1e8;

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

const SPELLINGS = new Map([
  ["pr", "PR"],
  ["ci", "CI"],
  ["ok", "OK"],
  ["url", "URL"],
  ["api", "API"],
  ["ssh", "SSH"],
  ["usd", "USD"],
  ["openai", "OpenAI"],
  ["json", "JSON"],
  ["wont", "won't"],
  ["github", "GitHub"],
  ["gitlab", "GitLab"],
  ["react", "ReAct"],
  ["searxng", "SearXNG"],
]);

const CENTS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const FRACTIONS = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  maximumSignificantDigits: 2,
});

/** A call can cost less than a cent, and must not look free. */
export function dollars(microcents: number): string {
  const amount = inDollars(microcents);
  return (amount > 0 && amount < 0.01 ? FRACTIONS : CENTS).format(amount);
}

export function inDollars(microcents: number): number {
  return microcents / MICROCENTS_PER_DOLLAR;
}

export function duration(milliseconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => milliseconds >= size) ?? ["s", 1000];
  return `${Math.max(0, Math.floor(milliseconds / size))} ${unit}`;
}

/** Finer than `duration`, for times that are compared. */
export function seconds(count: number): string {
  return count < 60 ? `${count} s` : `${Math.floor(count / 60)} min ${count % 60} s`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

export function chance(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

/** `ready_for_dev` as `Ready for dev`. */
export function words(name: string): string {
  const spaced = name.replaceAll("_", " ").replace(/\w+/g, (word) => SPELLINGS.get(word) ?? word);
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

type Money = Pick<Schemas["Money"], "cost_microcents" | "unconfirmed_microcents" | "budget_microcents">;

/** What counts against its budget: a call that gave no usage stands at its worst case. */
export function counting(money: Money): number {
  return money.cost_microcents + money.unconfirmed_microcents;
}

/** Against its limit, if it has one. */
export function spent(money: Money): string {
  const { unconfirmed_microcents: unconfirmed, budget_microcents: budget } = money;
  const limit = budget == null ? "" : ` of ${dollars(budget)}`;
  return dollars(counting(money)) + limit + (unconfirmed ? ` (${dollars(unconfirmed)} unconfirmed)` : "");
}

export function costOf(money: Money): string {
  return spent({ ...money, budget_microcents: null });
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function shortSha(commit: string): string {
  return commit.slice(0, 10);
}
