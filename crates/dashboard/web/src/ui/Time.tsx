import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { duration } from "./format";

const MINUTE_MS = 60_000;

interface Props {
  at: string;
  phrase: (elapsed: number) => string;
}

function Clock({ at, phrase }: Props): JSX.Element {
  const [now, setNow] = useState(Date.now);
  const elapsed = Math.max(now, Date.now()) - Date.parse(at);
  const tick = Math.abs(elapsed) < 2 * MINUTE_MS ? 1000 : MINUTE_MS / 2;
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), tick);
    return () => clearInterval(timer);
  }, [tick]);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {phrase(elapsed)}
    </time>
  );
}

export function Ago({ at }: { at: string }): JSX.Element {
  return <Clock at={at} phrase={(elapsed) => (elapsed < 5000 ? "just now" : `${duration(elapsed)} ago`)} />;
}

export function Since({ at }: { at: string }): JSX.Element {
  return <Clock at={at} phrase={duration} />;
}

export function Left({ until }: { until: string }): JSX.Element {
  return <Clock at={until} phrase={(elapsed) => `${duration(-elapsed)} left`} />;
}

export function Due({ at }: { at: string }): JSX.Element {
  return <Clock at={at} phrase={(elapsed) => `in ${duration(-elapsed)}`} />;
}
