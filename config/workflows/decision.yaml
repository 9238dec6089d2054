# yaml-language-server: $schema=../workflow.schema.json
#
# Three advisers choose without seeing each other. A lead agent or a person decides, and the dissent is kept.
#
#   taskyard workflows run config/workflows/decision.yaml --input question="Where do we queue jobs?" \
#     --input options="Postgres, Redis" --input decider=person
schema_version: "1.0"
workflow:
  id: decision
  name: Decision
  description: Have advisers state their positions, let a lead or a person decide, and record who disagreed and why.
  inputs:
    - {name: question, type: string, required: true, validation: {min_length: 5, max_length: 4000}}
    - name: options
      type: string
      description: Two or more, with commas between them.
      required: true
      validation: {pattern: '[^,\s].*,.*[^,\s]', max_length: 2000}
    - {name: background, type: string, default: None given., validation: {max_length: 50000}}
    - {name: decider, type: string, default: lead, validation: {enum: [lead, person]}}
  context:
    - key: matter
      value: |
        The question: {{ inputs.question }}
        The options: {{ inputs.options }}
        The background: {{ inputs.background }}
  agents:
    - id: adviser
      system_prompt: |
        You advise on a decision from one point of view. Choose exactly one of the options, spelled as it is given.
        Give your strongest reason, and the fact that would change your mind. Do not hedge.
      output_schema: &position
        type: object
        required: [option, reason, would_reconsider_if]
        properties:
          option: {type: string}
          reason: {type: string}
          would_reconsider_if: {type: string}
    - id: decision-lead
      system_prompt: |
        You make a decision after hearing advisers. Weigh their reasons, and do not count their votes.
        Choose exactly one of the options, spelled as it is given, and answer the best argument against it.
      output_schema: *position
  budget: {max_cost_microcents: 100000000}    # $1
  timeout_ms: 600000
  nodes:
    - {id: advisers, type: parallel, parallel_of: [users, operations, cost]}
    - id: users
      type: agent
      agent_ref: adviser
      system_prompt_append: You speak for those who will use the result.
      prompt_template: "{{ ctx.matter }}"
    - id: operations
      type: agent
      agent_ref: adviser
      system_prompt_append: You speak for those who will run it, and be woken when it fails.
      prompt_template: "{{ ctx.matter }}"
    - id: cost
      type: agent
      agent_ref: adviser
      system_prompt_append: You speak for time and money, the cost of undoing the choice included.
      prompt_template: "{{ ctx.matter }}"
    - id: positions
      type: merge
      merge_strategy: custom
      merge_fn: 'branches.map((position, at) => ({adviser: ["users", "operations", "cost"][at], ...position}))'
    - id: digest
      type: transform
      transform: 'run.outputs.positions.map((it) => `- For ${it.adviser}: ${it.option}. ${it.reason}`).join("\n")'
    - id: who-decides
      type: condition
      expression: inputs.decider
      branches:
        - {when: lead, target_node: lead}
        - {when: person, target_node: person}
    - id: lead
      type: agent
      agent_ref: decision-lead
      prompt_template: "{{ ctx.matter }}\nThe advisers' positions: {{ run.outputs.positions | json }}"
    - id: person
      type: human_gate
      gate_type: input
      options_template: "{{ inputs.options }}"
      message_template: |
        {{ inputs.question }} Answer with one of: {{ inputs.options }}

        {{ run.outputs.digest }}
    - id: record
      type: transform
      transform: |
        const {lead, person, positions} = run.outputs;
        const same = (a, b) => String(a).trim().toLowerCase() === String(b).trim().toLowerCase();
        const said = lead?.option ?? person.payload;
        const decision = inputs.options.split(",").map((it) => it.trim()).find((it) => same(it, said)) ?? said;
        ({
          question: inputs.question,
          decision,
          reason: lead?.reason ?? person.comment,
          decided_by: person?.decided_by.name ?? "decision-lead",
          support: positions.filter((position) => same(position.option, decision)),
          dissent: positions.filter((position) => !same(position.option, decision)),
        });
    - {id: decision, type: output}
  edges:
    - {from: users, to: positions}
    - {from: operations, to: positions}
    - {from: cost, to: positions}
    - {from: positions, to: digest}
    - {from: digest, to: who-decides}
    - {from: lead, to: record}
    - {from: person, to: record}
    - {from: record, to: decision}
