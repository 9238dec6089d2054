// Every line of the patch is shown, whatever it is: a person may be approving exactly this.

import type { JSX } from "preact";
import { createContext } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useDraft, useDrafts } from "./drafts";
import { Fold } from "./Fold";
import { counted } from "./format";
import { Notice } from "./Notice";
import { exactly, Verbatim } from "./Verbatim";

/** Files past this many lines of the patch start folded, and a longer file is drawn this much at a time. */
const LINES_AT_ONCE = 2000;
const QUOTED_CHARACTERS = 200;

interface Line {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  /** In the new file. */
  number?: number;
  /** In the old file. */
  former?: number;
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
  let nextFormer = 0;
  for (const [position, text] of patch.replace(/\n$/, "").split("\n").entries()) {
    // Before the first file there is only a summary of what follows.
    if (text.startsWith("diff --git ")) {
      files.push({ name: /^diff --git a\/(.*) b\/\1$/.exec(text)?.[1] ?? text, lines: [] });
      next = undefined;
      continue;
    }
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) [nextFormer, next] = [Number(hunk[1]), Number(hunk[2])];
    // The fold's heading has said this.
    else if (next === undefined && /^(index|---|\+\+\+) /.test(text)) continue;
    const kind = (next !== undefined && KINDS[text.charAt(0)]) || "note";
    const number = next !== undefined && (kind === "added" || kind === "same") ? next++ : undefined;
    const former = kind === "removed" || kind === "same" ? nextFormer++ : undefined;
    files.at(-1)?.lines.push({ kind, text, number, former, position });
  }
  return files;
}

/** Whether a line takes a comment. Each is a draft, named by its place and its line, until the decision sends it. */
export const MayComment = createContext(false);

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
  const [mayComment, drafts] = [useContext(MayComment), useDrafts()];
  const begun = new Set(mayComment ? drafts().map((draft) => draft.name) : []);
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
          {lines.slice(0, shown).map((line) =>
            mayComment && line.kind !== "note" ? (
              <Commentable key={line.position} file={name} line={line} begun={begun} />
            ) : (
              <div key={line.position} class={line.kind} data-line={line.number}>
                <span>{exactly(line.text)}</span>
              </div>
            ),
          )}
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

function Commentable({ file, line, begun }: { file: string; line: Line; begun: Set<string> }): JSX.Element {
  const place = `${file}, ${line.number ? `line ${line.number}` : `removed line ${line.former}`}`;
  const name = `${place}:\n> ${line.text.slice(1, QUOTED_CHARACTERS)}`;
  const [isAskedFor, setAskedFor] = useState(false);
  return (
    <>
      <div class={`${line.kind} open`}>
        <button
          type="button"
          aria-label={`Write about ${place}`}
          data-line={line.number}
          tabIndex={line.kind === "same" ? -1 : 0}
          onClick={() => setAskedFor(true)}
        />
        <span>{exactly(line.text)}</span>
      </div>
      {(isAskedFor || begun.has(name)) && <Remark place={place} name={name} takesFocus={isAskedFor} />}
    </>
  );
}

function Remark({
  place,
  name,
  takesFocus,
}: {
  place: string;
  name: string;
  takesFocus: boolean;
}): JSX.Element {
  const field = useRef<HTMLTextAreaElement>(null);
  useDraft(field, name);
  useLayoutEffect(() => {
    if (takesFocus) field.current?.focus();
  }, [takesFocus]);
  return (
    <textarea
      ref={field}
      class="growing"
      rows={2}
      aria-label={`About ${place}`}
      placeholder="It goes to the agent when you ask for changes."
    />
  );
}
