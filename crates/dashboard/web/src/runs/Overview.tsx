// What became of the tickets, for a team's lead.

import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne } from "../api/reads";
import type { Schemas } from "../api/types";
import { usePlace, vary } from "../place";
import { Tile } from "../spend/Month";
import { Options } from "../ui/Form";
import { dollars, duration } from "../ui/format";
import { Table } from "../ui/Table";

type Week = Schemas["Week"];

const WEEKS = ["4", "12", "26", "53"];
/** A wait that goes on has no event. */
const READ_EVERY_MS = 60_000;

const forEachMerge = (cost: number, merged: number): string => (merged ? dollars(cost / merged) : "No merge");
const lasting = (count?: number | null): string | false => count != null && duration(count * 1000);

export function Overview(): JSX.Element {
  const { query } = usePlace();
  const [weeks, repo] = [query.get("weeks") ?? "12", query.get("repo")];
  const read = useOne(
    ["spend", "overview", weeks],
    () => api.GET("/v1/overview", { params: { query: { weeks: Number(weeks) } } }),
    READ_EVERY_MS,
  );
  const items = read.data?.items.filter((week) => !repo || week.repo === repo);
  const sum = (part: (week: Week) => number): number =>
    items?.reduce((total, week) => total + part(week), 0) ?? 0;
  const merged = sum((week) => week.merged);
  return (
    <>
      <search class="row">
        <select aria-label="Repository" onChange={(event) => vary({ repo: event.currentTarget.value })}>
          <option value="">Any repository</option>
          <Options of={[...new Set(read.data?.items.map((week) => week.repo))].sort()} chosen={repo} />
        </select>
        <select aria-label="Period" onChange={(event) => vary({ weeks: event.currentTarget.value })}>
          <Options of={WEEKS} chosen={weeks} name={(count) => `${count} weeks`} />
        </select>
      </search>
      {!!items?.length && (
        <dl class="tiles">
          <Tile name="Tickets in" value={sum((week) => week.tickets).toLocaleString()} />
          <Tile name="Merged" value={merged.toLocaleString()} />
          <Tile name="Merged unedited" value={sum((week) => week.merged_unedited).toLocaleString()} />
          <Tile name="Reverted" value={sum((week) => week.reverted).toLocaleString()} />
          <Tile
            name="Cost for each merge"
            value={forEachMerge(
              sum((week) => week.cost_microcents),
              merged,
            )}
          />
        </dl>
      )}
      <Table
        read={{ data: items, error: read.error }}
        id={({ week, repo }) => `${week} ${repo}`}
        empty="No ticket came in these weeks."
        columns={{
          week_of: ({ week }) => <time dateTime={week}>{week}</time>,
          repository: ({ repo }) => <a href={`#/runs?${new URLSearchParams({ repo })}`}>{repo}</a>,
          tickets_in: (week) => week.tickets,
          merged: (week) => week.merged,
          unedited: (week) => week.merged_unedited,
          reverted: (week) => week.reverted,
          to_a_pull_request: (week) => lasting(week.median_seconds_to_pull_request),
          waiting_for_people: (week) => lasting(week.median_seconds_waiting),
          for_each_merge: (week) => forEachMerge(week.cost_microcents, week.merged),
        }}
      />
      <p class="quiet">
        A ticket counts in the week in which it came, and times are medians. Unedited means that nobody else
        pushed to its branch. Reverted counts the reverts that the server opened. The cost is that of all the
        tickets, merged or not.
      </p>
    </>
  );
}
