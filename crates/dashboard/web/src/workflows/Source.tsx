import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne } from "../api/reads";
import type { Workflow } from "../api/types";
import { usePlace } from "../place";
import { Loaded } from "../ui/Loaded";
import { Ago } from "../ui/Time";
import { Verbatim } from "../ui/Verbatim";
import { download } from "./file";

/** Of the version that the address names, or of the latest. */
export function Source({ latest }: { latest: Workflow }): JSX.Element {
  const version = Number(usePlace().query.get("version")) || latest.version;
  return version === latest.version ? (
    <Text of={latest} />
  ) : (
    <Earlier id={latest.id} version={String(version)} />
  );
}

function Earlier(path: { id: string; version: string }): JSX.Element {
  const workflow = useOne(["workflows", path.id, path.version], () =>
    api.GET("/v1/workflows/{id}/versions/{version}", { params: { path } }),
  );
  return <Loaded read={workflow}>{(workflow) => <Text of={workflow} />}</Loaded>;
}

function Text({ of: { id, version, source, saved_at, saved_by } }: { of: Workflow }): JSX.Element {
  return (
    <>
      <div class="row">
        <p class="quiet grow">
          Version {version}, stored <Ago at={saved_at} /> by {saved_by.name}
        </p>
        <button type="button" onClick={() => download(id, source)}>
          Download
        </button>
      </div>
      <Verbatim text={source} />
    </>
  );
}
