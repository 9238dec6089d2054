import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { useAll } from "../api/reads";
import type { Role, Schemas } from "../api/types";
import { useMe } from "../me";
import { Prompt } from "../ui/Action";
import { Field, Options, type Submission } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

const ROLES: Record<Role, string> = {
  viewer: "reads",
  member: "also files and steers work",
  approver: "also decides approvals",
  admin: "also configures",
  intake: "only posts loop runs",
};

export function Keys(): JSX.Element {
  const keys = useAll(["configuration", "keys"], (query) => api.GET("/v1/keys", { params: { query } }));
  const own = useMe().actor.id;
  const [made, setMade] = useState<Schemas["KeyView"]>();
  async function make({ name = "", role }: Record<string, string>, { header }: Submission): Promise<void> {
    setMade(await body(api.POST("/v1/keys", { params: { header }, body: { name, role: role as Role } })));
  }
  return (
    <>
      <div role="status">
        {made && (
          <Notice tone="good">
            <strong>Copy the key {made.name} now. It is not shown again.</strong>
            <code class="detail selectable">{made.key}</code>
          </Notice>
        )}
      </div>
      <Table
        read={keys}
        id={(key) => key.id}
        empty="There is no key."
        columns={{
          name: ({ id, name }) => (id === own ? `${name} (yours)` : name),
          role: ({ role }) => role,
          made: ({ created_at }) => <Ago at={created_at} />,
          remove: ({ id, name }) => (
            <Prompt
              label="Revoke"
              title={`Revoke ${name}?`}
              tone="danger"
              send={() => api.DELETE("/v1/keys/{id}", { params: { path: { id } } })}
            >
              <p>Its tokens and its open feeds end with it{id === own && ", and you are signed out"}.</p>
            </Prompt>
          ),
        }}
      />
      <div>
        <Prompt label="New key" title="New key" submit="Make the key" tone="primary" send={make}>
          <Field label="Name">
            <input name="name" required />
          </Field>
          <Field label="Role">
            <select name="role">
              <Options
                of={Object.keys(ROLES)}
                chosen="member"
                name={(role) => `${role}: ${ROLES[role as Role]}`}
              />
            </select>
          </Field>
        </Prompt>
      </div>
    </>
  );
}
