// Places are percentages, so that the text keeps its size at any width. The legend says all that the picture does.

import type { JSX } from "preact";
import type { Standing } from "../api/types";
import { dollars, percent } from "../ui/format";

const SHARES = [0, 0.25, 0.5, 0.75, 1];
/** Room to the right of the dearest contestant, for its number. */
const HEADROOM = 1.2;
/** Points nearer than this share of an axis have one label. */
const NEAR = 0.06;

interface Point {
  name: string;
  number: number;
  /** For each case, since contestants may have finished different numbers of them. */
  cost: number;
  share: number;
  low: number;
  high: number;
}

function pointOf({ name, resolved, total, interval, cost_microcents }: Standing, place: number): Point[] {
  if (!interval || resolved == null) return [];
  return [{ name, number: place + 1, cost: cost_microcents / total, share: resolved / total, ...interval }];
}

/** 1, 2, 4, 6, 8 or 10 times a power of ten, whose half is round too. */
function roundedUp(amount: number): number {
  const power = 10 ** Math.floor(Math.log10(amount));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= amount) ?? 10);
}

export function Plot({ of }: { of: Standing[] }): JSX.Element {
  const points = of.flatMap(pointOf);
  const dearest = Math.max(0, ...points.map(({ cost }) => cost));
  // With free models alone, the axis ends at a dollar.
  const end = roundedUp(HEADROOM * dearest || 1e8);
  const x = (cost: number): string => `${(100 * cost) / end}%`;
  const y = (share: number): string => `${100 * (1 - share)}%`;
  const leaderOf = (point: Point): Point | undefined =>
    points.find(
      (it) => Math.abs(it.cost - point.cost) < NEAR * end && Math.abs(it.share - point.share) < NEAR,
    );
  const labelOf = (leader: Point): string =>
    points.flatMap((it) => (leaderOf(it) === leader ? it.number : [])).join(", ");
  return (
    <section class="panel stack tight" aria-label="Resolved against cost">
      <h2>Resolved against cost</h2>
      <div class="plot">
        <svg
          role="img"
          aria-label="Each contestant's share resolved, with its 95% interval, against its cost for each case. The list that follows has the figures."
        >
          {SHARES.map((share) => (
            <g key={share} class="axis">
              <line x1="0" x2="100%" y1={y(share)} y2={y(share)} />
              <text x="0" dx="-10" y={y(share)} dy="0.35em" text-anchor="end">
                {percent(share)}
              </text>
            </g>
          ))}
          {[0, end / 2, end].map((cost) => (
            <g key={cost} class="axis">
              <line x1={x(cost)} x2={x(cost)} y1="0" y2="100%" />
              <text x={x(cost)} y="100%" dy="1.6em" text-anchor="middle">
                {dollars(cost)}
              </text>
            </g>
          ))}
          <g class="axis">
            <text x="50%" y="100%" dy="3.1em" text-anchor="middle">
              Mean cost for each case
            </text>
          </g>
          {points.map((point) => (
            <g key={point.number} class="point">
              <line x1={x(point.cost)} x2={x(point.cost)} y1={y(point.low)} y2={y(point.high)} />
              <circle cx={x(point.cost)} cy={y(point.share)} r="5" />
              <text x={x(point.cost)} dx="9" y={y(point.share)} dy="0.35em">
                {labelOf(point)}
              </text>
            </g>
          ))}
        </svg>
      </div>
      <ul>
        {points.map(({ name, number, cost, share, low, high }) => (
          <li key={number}>
            <strong>{number}</strong> {name}:{" "}
            <span class="quiet">
              {percent(share)} ({percent(low)} to {percent(high)}), at {dollars(cost)} a case
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
