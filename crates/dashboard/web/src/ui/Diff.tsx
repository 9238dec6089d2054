// Every line of the patch is shown, whatever it is: a person may be approving exactly this.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Fold } from "./Fold";
import { counted } from "./format";
import { Notice } from "./Notice";
import { exactly, Verbatim } from "./Verbatim";

/** Files past this many lines of the patch start folded, and a longer file is drawn this much at a time. */
const LINES_AT_ONCE = 2000;

interface Line {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  /** In the new file. */
  number?: number;
  /** In the patch. */
  position: number;
}

interface File {
  name: string;
  lines: Line[];
}

const KINDS: Record<string, Line["kind"]> = { "+": "added", "-": "removed", " ": "same" };

function parse(patch: string): File[] {
  const files: File[] = [];
  let next: number | undefined;
  for (const [position, text] of patch.replace(/\n$/, "").split("\n").entries()) {
    // Before the first file there is only a summary of what follows.
    if (text.startsWith("diff --git ")) {
      files.push({ name: /^diff --git a\/(.*) b\/\1$/.exec(text)?.[1] ?? text, lines: [] });
      next = undefined;
      continue;
    }
    const hunk = /^@@ -\S+ \+(\d+)/.exec(text);
    if (hunk) next = Number(hunk[1]);
    // The fold's heading has said this.
    else if (next === undefined && /^(index|---|\+\+\+) /.test(text)) continue;
    const kind = (next !== undefined && KINDS[text.charAt(0)]) || "note";
    const number = next !== undefined && (kind === "added" || kind === "same") ? next++ : undefined;
    files.at(-1)?.lines.push({ kind, text, number, position });
  }
  return files;
}

export function Diff({ patch }: { patch: string }): JSX.Element {
  const files = useMemo(() => (patch ? parse(patch) : []), [patch]);
  // No line of a patch starts so, but the server's note that it has cut one does.
  const isCut = patch.startsWith("[", patch.lastIndexOf("\n") + 1);
  if (!files.length) return patch ? <Verbatim text={patch} /> : <p class="empty">No file has changed.</p>;
  return (
    <div class="stack tight">
      {isCut && (
        <>
          <Notice tone="warn">
            This is only the start of the diff. The run's changes have all of these files.
          </Notice>
          <Verbatim text={patch.slice(0, patch.indexOf("\ndiff --git "))} />
        </>
      )}
      {files.map((file) => (
        <FileDiff key={file.name} file={file} />
      ))}
    </div>
  );
}

function FileDiff({ file: { name, lines } }: { file: File }): JSX.Element {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const count = (kind: Line["kind"]): number => lines.filter((line) => line.kind === kind).length;
  const summary = (
    <>
      <code class="grow whole">{exactly(name)}</code>
      <span class="good-text">+{count("added")}</span>
      <span class="bad-text">−{count("removed")}</span>
    </>
  );
  return (
    <Fold summary={summary} startsOpen={(lines[0]?.position ?? 0) < LINES_AT_ONCE}>
      {() => (
        <div class="diff">
          {lines.slice(0, shown).map(({ kind, text, number, position }) => (
            <div key={position} class={kind} data-line={number}>
              <span>{exactly(text)}</span>
            </div>
          ))}
          {lines.length > shown && (
            <button type="button" class="more" onClick={() => setShown(shown + LINES_AT_ONCE)}>
              Show more of the remaining {counted(lines.length - shown, "line")}
            </button>
          )}
        </div>
      )}
    </Fold>
  );
}
