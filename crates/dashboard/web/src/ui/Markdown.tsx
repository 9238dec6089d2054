// Tokens become elements one by one, so no text is ever parsed as HTML.

import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChildren, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Outside } from "./Outside";
import { Verbatim } from "./Verbatim";

const parser = new MarkdownIt({ html: false, linkify: true });
/** The page's own headings come above the text's. */
const HEADING = /^h\d$/;

export function Markdown({ text }: { text: string }): JSX.Element {
  return useMemo(() => <div class="markdown">{draw(parser.parse(text, {}))}</div>, [text]);
}

function draw(tokens: Token[]): ComponentChildren[] {
  const open: [Token, ComponentChildren[]][] = [];
  let siblings: ComponentChildren[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push([token, siblings]);
      siblings = [];
      continue;
    }
    const closed = token.nesting === -1 && open.pop();
    const element = closed ? around(closed[0], siblings) : leaf(token);
    if (closed) siblings = closed[1];
    siblings.push(element);
  }
  return siblings;
}

function around(token: Token, children: ComponentChildren[]): ComponentChildren {
  if (token.hidden) return children;
  if (token.tag === "a") return <Outside to={String(token.attrGet("href"))}>{children}</Outside>;
  if (HEADING.test(token.tag)) return <p class="heading">{children}</p>;
  return h(token.tag, { start: token.attrGet("start") }, children);
}

function leaf(token: Token): ComponentChildren {
  switch (token.type) {
    case "inline":
      return draw(token.children ?? []);
    case "fence":
    case "code_block":
      return <Verbatim text={token.content} />;
    case "code_inline":
      return <code>{token.content}</code>;
    // Fetching it would tell its host who is reading, and could carry data out in its address.
    case "image":
      return <Outside to={String(token.attrGet("src"))}>[image: {token.content}]</Outside>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}
