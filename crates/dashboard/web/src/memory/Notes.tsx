import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import type { Note } from "../api/types";
import { vary } from "../place";
import { Options } from "../ui/Form";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { NewNote } from "./editing";
import { ARCHIVE, linkTo, nameOf, useMayWrite, useShelves } from "./shelves";

const GIST_CHARACTERS = 240;

/** One shelf, or what a search finds on all of them. */
export function Notes({ shelf, q }: { shelf: string; q: string }): JSX.Element {
  const shelves = [...new Set([...useShelves(), shelf])];
  const mayWrite = useMayWrite(shelf);
  const filter = q ? { q } : { shelf };
  const notes = usePages(["memory", "notes", filter], (paging) =>
    api.GET("/v1/memory", { params: { query: { ...paging, ...filter } } }),
  );
  return (
    <>
      <div class="row">
        <select
          aria-label="Shelf"
          value={q ? "" : shelf}
          onChange={(event) => vary({ shelf: event.currentTarget.value, q: "" })}
        >
          {q && <option value="">Every shelf</option>}
          <Options of={shelves} name={nameOf} chosen={q ? "" : shelf} />
        </select>
        <search class="grow finder">
          <form
            class="row"
            onSubmit={(event) => {
              event.preventDefault();
              vary({ q: String(new FormData(event.currentTarget).get("q")).trim() });
            }}
          >
            <input
              key={shelf + !q}
              class="grow"
              type="search"
              name="q"
              aria-label="Search every shelf"
              placeholder="Search every shelf"
              defaultValue={q}
            />
            <button type="submit">Search</button>
          </form>
        </search>
        {mayWrite && !q && shelf !== ARCHIVE && <NewNote shelf={shelf} />}
      </div>
      <Table
        read={notes}
        id={linkTo}
        empty={q ? "No note has any of these words." : "This shelf is empty."}
        columns={{
          note: (note) => (
            <>
              <a href={linkTo(note)}>{note.key}</a>
              <span class="quiet clamped">{note.content.slice(0, GIST_CHARACTERS)}</span>
            </>
          ),
          ...(q && { shelf: (note: Note) => nameOf(note.shelf) }),
          by: ({ author }) => author.name,
          saved: ({ saved_at }) => <Ago at={saved_at} />,
        }}
      />
    </>
  );
}
