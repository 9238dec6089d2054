import type { JSX } from "preact";
import { api } from "../api/client";
import { useAll } from "../api/reads";
import type { Note } from "../api/types";
import { usePlace, varied } from "../place";
import { Fold } from "../ui/Fold";
import { Loaded } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { exactly, Verbatim } from "../ui/Verbatim";
import { DeleteNote, EditNote } from "./editing";
import { ARCHIVE, type NoteName, nameOf, useMayWrite } from "./shelves";

export function NotePage({ name: { shelf, key } }: { name: NoteName }): JSX.Element {
  const wanted = Number(usePlace().query.get("version"));
  const mayWrite = useMayWrite(shelf);
  const versions = useAll(["memory", "versions", shelf, key], (paging) =>
    api.GET("/v1/memory/{key}/versions", { params: { path: { key }, query: { ...paging, shelf } } }),
  );
  const [latest] = versions.data ?? [];
  const shown = versions.data?.find(({ version }) => version === wanted) ?? latest;
  return (
    <>
      <div class="row">
        <div class="grow">
          <a href={varied({ key: "", version: "" })}>← {nameOf(shelf)}</a>
          <h2 class="large">{exactly(key)}</h2>
        </div>
        {mayWrite && latest && shown === latest && (
          <>
            {shelf !== ARCHIVE && <EditNote note={latest} />}
            <DeleteNote note={latest} />
          </>
        )}
      </div>
      <Loaded read={versions}>
        {(notes) =>
          shown && (
            <div class="split">
              <section class="stack tight" aria-label="Note">
                {shown !== latest && (
                  <Notice tone="plain">This is version {shown.version}. Agents read only the latest.</Notice>
                )}
                <div class="panel">
                  <Markdown text={shown.content} />
                </div>
                {/* Markdown can hide words that an agent would read. */}
                <Fold summary={<span class="quiet">The text as agents get it</span>}>
                  {() => <Verbatim text={shown.content} />}
                </Fold>
              </section>
              <Versions notes={notes} shown={shown} />
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function Versions({ notes, shown }: { notes: Note[]; shown: Note }): JSX.Element {
  return (
    <ol class="list versions" aria-label="Versions">
      {notes.map(({ version, author, saved_at }, index) => (
        <li key={version}>
          <a
            href={varied({ version: index ? String(version) : "" })}
            aria-current={version === shown.version && "page"}
          >
            Version {version}
          </a>
          <p class="quiet dotted">
            <span>{author.name}</span>
            <Ago at={saved_at} />
          </p>
        </li>
      ))}
    </ol>
  );
}
