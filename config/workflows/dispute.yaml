# yaml-language-server: $schema=../workflow.schema.json
#
# Two advocates make their cases and answer each other. Unless one concedes, an arbiter, a jury of three or a person decides.
# The settlement keeps what the losing side still holds, and the follow-ups are filed as tasks.
#
#   taskyard workflows run config/workflows/dispute.yaml --input first="The retry belongs in the client" \
#     --input second="The retry belongs in the gateway" --input background="Both retry now, so one failure makes nine requests."
schema_version: "1.0"
workflow:
  id: dispute
  name: Dispute
  description: Have two advocates argue, settle it by an arbiter, a jury or a person, and file what follows.
  inputs:
    - {name: first, type: string, required: true, description: What one side holds., validation: {min_length: 5, max_length: 4000}}
    - {name: second, type: string, required: true, description: What the other side holds., validation: {min_length: 5, max_length: 4000}}
    - {name: background, type: string, default: None given., validation: {max_length: 50000}}
    - {name: decider, type: string, default: arbiter, validation: {enum: [arbiter, jury, person]}}
    - {name: follow_up_agent, type: string, default: assistant, description: Who gets the follow-up tasks.}
  context:
    - key: matter
      value: |
        The side `first` holds: {{ inputs.first }}
        The side `second` holds: {{ inputs.second }}
        The background: {{ inputs.background }}
  agents:
    - id: advocate
      system_prompt: |
        You argue one side of a dispute, from the facts that you are given. Once the other side has spoken, answer its best argument.
        Concede if it is right. Name one task that would be called for if your side won, if any.
      output_schema:
        type: object
        required: [argument, concedes]
        properties: {argument: {type: string}, concedes: {type: boolean}, follow_up: {type: string}}
    - id: dispute-judge
      system_prompt: You settle a dispute on the merits, whoever spoke first or longest. Say which side is right, and answer the other's best argument.
      output_schema:
        type: object
        required: [side, reason]
        properties: {side: {enum: [first, second]}, reason: {type: string}}
    - id: secretary
      system_prompt: |
        File each follow-up with `create_task`: its `title`, the decision and its details as `context`, and the `assigned_to` that you
        are given. Do none of the work. Then end your turn. Once they have ended, say in a line for each what came of it.
      tools: [create_task]
      delegated_tools: [read_file, list_directory, search_files, write_file, edit_file, web_search, web_fetch, search_memory]
  budget: {max_cost_microcents: 300000000}    # $3
  nodes:
    - &first {id: first-case, type: agent, agent_ref: advocate, system_prompt_append: You speak for `first`., prompt_template: "{{ ctx.matter }}"}
    - &second {id: second-case, type: agent, agent_ref: advocate, system_prompt_append: You speak for `second`., prompt_template: "{{ ctx.matter }}"}
    - <<: *first
      id: first-answer
      prompt_template: &answer |
        {{ ctx.matter }}
        The case for `first`: {{ run.outputs['first-case'].argument }}
        The case for `second`: {{ run.outputs['second-case'].argument }}
        Answer the other side.
    - {<<: *second, id: second-answer, prompt_template: *answer}
    - id: hearing
      type: transform
      transform: |
        const [first, second] = [run.outputs["first-answer"], run.outputs["second-answer"]];
        const said = (side) => `For ${side}: ${run.outputs[`${side}-case`].argument}\n\nIts answer: ${run.outputs[`${side}-answer`].argument}`;
        ({first, second, conceded_to: first.concedes === second.concedes ? null : first.concedes ? "second" : "first", digest: `${said("first")}\n\n${said("second")}`});
    - id: who-decides
      type: condition
      expression: 'run.outputs.hearing.conceded_to ? "nobody" : inputs.decider'
      branches:
        - {when: nobody, target_node: record}
        - {when: arbiter, target_node: arbiter}
        - {when: jury, target_node: jury}
        - {when: person, target_node: person}
    - &judge {id: arbiter, type: agent, agent_ref: dispute-judge, prompt_template: "{{ ctx.matter }}\n{{ run.outputs.hearing.digest }}"}
    - {id: jury, type: parallel, parallel_of: [on-evidence, on-risk, on-cost]}
    - {<<: *judge, id: on-evidence, system_prompt_append: You go by the evidence.}
    - {<<: *judge, id: on-risk, system_prompt_append: You go by what happens if the choice is wrong.}
    - {<<: *judge, id: on-cost, system_prompt_append: You go by the cost over time.}
    - {id: votes, type: merge, merge_strategy: concat}
    - id: person
      type: human_gate
      gate_type: input
      options_template: first, second
      message_template: "Which side is right?\n\n{{ ctx.matter }}\n{{ run.outputs.hearing.digest }}"
    - id: record
      type: transform
      transform: |
        const {hearing, arbiter, votes, person} = run.outputs;
        const ofJury = votes?.find(({side}) => votes.filter((it) => it.side === side).length > 1);
        const side = hearing.conceded_to ?? (arbiter ?? ofJury)?.side ?? person.payload.trim().toLowerCase();
        const other = side === "first" ? "second" : "first";
        ({
          side,
          decision: inputs[side],
          reason: (arbiter ?? ofJury)?.reason ?? person?.comment ?? null,
          decided_by: hearing.conceded_to ? "concession" : (person?.decided_by.name ?? inputs.decider),
          dissent: [
            ...(hearing[other].concedes ? [] : [{by: other, reason: hearing[other].argument}]),
            ...(votes ?? []).filter((it) => it.side !== side).map(({reason}) => ({by: "a juror", reason})),
          ],
          follow_ups: [hearing[side].follow_up?.trim()].filter(Boolean),
        });
    - {id: settlement, type: output}
    - id: any-follow-ups
      type: condition
      expression: run.outputs.record.follow_ups.length > 0
      branches: [{when: true, target_node: file}]
      default: none
    - id: file
      type: agent
      agent_ref: secretary
      prompt_template: |
        The decision: {{ run.outputs.record.decision }}
        For the agent {{ inputs.follow_up_agent }}, file: {{ run.outputs.record.follow_ups }}
    - {id: none, type: transform, transform: "'There were none.'"}
    - {id: follow-ups, type: output}
  edges:
    - {from: first-answer, to: hearing}
    - {from: second-answer, to: hearing}
    - {from: hearing, to: who-decides}
    - {from: on-evidence, to: votes}
    - {from: on-risk, to: votes}
    - {from: on-cost, to: votes}
    - {from: arbiter, to: record}
    - {from: votes, to: record}
    - {from: person, to: record}
    - {from: record, to: settlement}
    - {from: record, to: any-follow-ups}
    - {from: file, to: follow-ups}
    - {from: none, to: follow-ups}
