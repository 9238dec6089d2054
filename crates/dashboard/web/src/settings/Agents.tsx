import type { JSX } from "preact";
import { api } from "../api/client";
import { useAgents, useMcpServers } from "../api/configuration";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { Prompt } from "../ui/Action";
import { Field, Options } from "../ui/Form";
import { Definitions, type Kind } from "./Definitions";
import { TrackRecord } from "./TrackRecord";

/** They come with a squad or a loop type, and cannot be granted. */
const IMPLIED_TOOLS = ["load_skill", "set_plan", "finish_step"];

const AGENT: Kind<Schemas["AgentView"]> = {
  noun: "agent",
  example: "researcher",
  nameOf: (agent) => agent.id,
  blank: {},
  derived: ["id"],
  schema: "Agent",
  fields: [
    { path: "system_prompt", label: "System prompt", kind: "prose", required: true },
    { path: "provider", label: "Provider", hint: "By default, the tenant's." },
    { path: "model", label: "Model", hint: "A name, or small, medium or large." },
    { path: "tools", label: "Tools", kind: "several", of: "ToolName", except: IMPLIED_TOOLS },
    {
      path: "allowed_command_globs",
      label: "Command patterns",
      kind: "lines",
      hint: "A pattern a line. * allows all.",
    },
    { path: "allowed_commands", label: "Exact commands", kind: "lines", hint: "One a line." },
    { path: "allowed_domains", label: "Hosts for http_request", kind: "lines", hint: "One a line." },
    { path: "max_tokens", label: "Tokens per reply", kind: "number" },
    { path: "max_tool_rounds", label: "Rounds of tool calls", kind: "number" },
    {
      path: "autonomy.level",
      label: "Autonomy",
      of: "AutonomyLevel",
      ownsParent: true,
      hint: "Counts if stricter than the tenant's.",
    },
    { path: "description", label: "Description", hint: "What other agents are told of it." },
    { path: "role", label: "Role", hint: "Without one, no strategy chooses it." },
    { path: "level", label: "Seniority", of: "Level", hint: "From senior up, it may save shared memory." },
    { path: "manager", label: "Manager", hint: "The name of another agent." },
    { path: "loop_type", label: "Loop type", of: "LoopType", hint: "All but ReAct keep a plan." },
    { path: "knowledge", label: "Knowledge", kind: "lines", hint: "A fact a line. They follow the prompt." },
    { path: "skills", label: "Skills", kind: "lines", hint: "One a line." },
    {
      path: "delegated_tools",
      label: "Delegated tools",
      kind: "lines",
      hint: "One a line. The tasks that it files may use these too.",
    },
    { path: "notes", label: "It keeps notes between tasks", kind: "flag" },
  ],
  about: ({ id }) => <TrackRecord id={id} />,
  closesOnceMade: true,
  get: (id) => api.GET("/v1/agents/{id}", { params: { path: { id } } }),
  put: (id, agent, header) =>
    api.PUT("/v1/agents/{id}", { params: { path: { id }, header }, body: agent as Schemas["Agent"] }),
  delete: (id) => api.DELETE("/v1/agents/{id}", { params: { path: { id } } }),
};

export function Agents(): JSX.Element {
  const isAdmin = useMay("admin");
  const others = useMcpServers().data?.flatMap(({ id, tools }) => [
    `mcp__${id}__*`,
    ...tools.map((tool) => tool.name),
  ]);
  const fields = AGENT.fields.map((field) => (field.path === "tools" ? { ...field, others } : field));
  return (
    <>
      <Definitions
        kind={{ ...AGENT, fields }}
        read={useAgents()}
        columns={{
          role: (agent) => agent.role,
          model: (agent) => agent.model ?? "Default",
          tools: (agent) => agent.tools?.join(", ") || "None",
          bank: (agent) => <a href={`#/bank/${agent.id}`}>Versions</a>,
        }}
      />
      {isAdmin && <Restore />}
    </>
  );
}

function Restore(): JSX.Element {
  return (
    <div>
      <Prompt
        label="Restore a built-in agent"
        title="Restore a built-in agent"
        submit="Restore"
        send={({ id = "" }) => api.POST("/v1/agents/{id}/restore", { params: { path: { id } } })}
      >
        <Field label="Agent" hint="It becomes what it is in a new tenant, whether it was edited or deleted.">
          <select name="id">
            <Options of={["assistant", "planner", "developer", "reviewer"]} />
          </select>
        </Field>
      </Prompt>
    </div>
  );
}
