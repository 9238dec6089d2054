import type { ComponentChildren, JSX } from "preact";

/** Characters that show nothing or reorder their neighbours, with which a command could pose as another. */
const UNSEEN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
/** Past this many, a text is spelled out without a mark on each. */
const MAX_MARKS = 200;

function codeOf(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  return code === 13 ? "␍" : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
}

/** The text with every character in sight. */
export function exactly(text: string): ComponentChildren {
  const pieces = text.split(UNSEEN).map((piece, index) => (index % 2 ? codeOf(piece) : piece));
  if (pieces.length > 2 * MAX_MARKS) return pieces.join("");
  // biome-ignore lint/suspicious/noArrayIndexKey: pieces of one text have no other identity
  return pieces.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece));
}

/** It wraps, so nothing can hide beyond the edge. */
export function Verbatim({ text }: { text: string }): JSX.Element {
  return <pre class="verbatim">{exactly(text)}</pre>;
}

export function Json({ value }: { value: unknown }): JSX.Element {
  return <Verbatim text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />;
}
