# yaml-language-server: $schema=../workflow.schema.json
#
# Three members give positions and answer one another, for three rounds at most. A chair, a vote or a person decides.
# The minutes keep the dissent, and the follow-ups are filed as tasks.
#
#   taskyard workflows run config/workflows/meeting.yaml --input question="Do we drop Node 18 in March?" \
#     --input options="Drop it, Keep it" --input decider=vote
schema_version: "1.0"
workflow:
  id: meeting
  name: Meeting
  description: Have three members debate a question, decide it by a chair, a vote or a person, and file what follows.
  inputs:
    - {name: question, type: string, required: true, validation: {min_length: 5, max_length: 4000}}
    - name: options
      type: string
      description: Two or more, with commas between them.
      required: true
      validation: {pattern: '[^,\s].*,.*[^,\s]', max_length: 2000}
    - {name: background, type: string, default: None given., validation: {max_length: 50000}}
    - {name: decider, type: string, default: chair, description: A vote without a majority goes to the chair., validation: {enum: [chair, vote, person]}}
    - {name: follow_up_agent, type: string, default: assistant, description: Who gets the follow-up tasks.}
  context:
    - key: matter
      value: |
        The question: {{ inputs.question }}
        The options: {{ inputs.options }}
        The background: {{ inputs.background }}
  agents:
    - id: member
      system_prompt: |
        You sit in a meeting. Choose exactly one of the options, spelled as it is given, and give your strongest reason. Once others
        have spoken, answer their best argument, and change your mind only for a reason. Name one task that your choice calls for, if any.
      output_schema: &position
        type: object
        required: [option, reason]
        properties: {option: {type: string}, reason: {type: string}, follow_up: {type: string}}
    - id: meeting-chair
      system_prompt: |
        You chair a meeting, and decide. Weigh the reasons, and do not count the votes. Choose exactly one of the options, spelled as
        it is given, and answer the best argument against it. Name one task that your choice calls for, if any.
      output_schema: *position
    - id: secretary
      system_prompt: |
        File each follow-up with `create_task`: its `title`, the decision and its details as `context`, and the `assigned_to` that you
        are given. Do none of the work. Then end your turn. Once they have ended, say in a line for each what came of it.
      tools: [create_task]
      delegated_tools: [read_file, list_directory, search_files, write_file, edit_file, web_search, web_fetch, search_memory]
  budget: {max_cost_microcents: 300000000}    # $3
  nodes:
    - {id: round-1, type: parallel, parallel_of: [users-1, operations-1, cost-1]}
    - &users {id: users-1, type: agent, agent_ref: member, prompt_template: "{{ ctx.matter }}", system_prompt_append: "You are `users`. You speak for those who will use the result."}
    - &operations {id: operations-1, type: agent, agent_ref: member, prompt_template: "{{ ctx.matter }}", system_prompt_append: "You are `operations`. You speak for those who will run and maintain it."}
    - &cost {id: cost-1, type: agent, agent_ref: member, prompt_template: "{{ ctx.matter }}", system_prompt_append: "You are `cost`. You speak for time and money, the cost of undoing it included."}
    - &gather
      id: said-1
      type: merge
      merge_strategy: custom
      merge_fn: 'branches.map((position, at) => ({member: ["users", "operations", "cost"][at], ...position}))'
    - {id: round-2, type: parallel, parallel_of: [users-2, operations-2, cost-2]}
    - {<<: *users, id: users-2, prompt_template: &answer-2 "{{ ctx.matter }}\nAnswer what was said: {{ run.outputs['said-1'] }}"}
    - {<<: *operations, id: operations-2, prompt_template: *answer-2}
    - {<<: *cost, id: cost-2, prompt_template: *answer-2}
    - {<<: *gather, id: said-2}
    - id: is-agreed
      type: condition
      expression: 'new Set(run.outputs["said-2"].map((it) => it.option.trim().toLowerCase())).size === 1'
      branches: [{when: true, target_node: tally}]
      default: round-3
    - {id: round-3, type: parallel, parallel_of: [users-3, operations-3, cost-3]}
    - {<<: *users, id: users-3, prompt_template: &answer-3 "{{ ctx.matter }}\nThis is the last round. Answer what was said: {{ run.outputs['said-2'] }}"}
    - {<<: *operations, id: operations-3, prompt_template: *answer-3}
    - {<<: *cost, id: cost-3, prompt_template: *answer-3}
    - {<<: *gather, id: said-3}
    - id: tally
      type: transform
      transform: |
        const named = (said) => inputs.options.split(",").map((it) => it.trim()).find((it) => it.toLowerCase() === said.trim().toLowerCase());
        const positions = (run.outputs["said-3"] ?? run.outputs["said-2"]).map((it) => ({...it, option: named(it.option) ?? it.option}));
        const majority = positions.find(({option}) => named(option) && positions.filter((it) => it.option === option).length > 1);
        ({
          positions,
          rounds: run.outputs["said-3"] ? 3 : 2,
          majority: majority?.option ?? null,
          digest: positions.map((it) => `- For ${it.member}: ${it.option}. ${it.reason}`).join("\n"),
        });
    - id: who-decides
      type: condition
      expression: 'inputs.decider === "vote" && run.outputs.tally.majority === null ? "chair" : inputs.decider'
      branches:
        - {when: chair, target_node: chair}
        - {when: vote, target_node: record}
        - {when: person, target_node: person}
    - {id: chair, type: agent, agent_ref: meeting-chair, prompt_template: "{{ ctx.matter }}\nThe last positions:\n{{ run.outputs.tally.digest }}"}
    - id: person
      type: human_gate
      gate_type: input
      options_template: "{{ inputs.options }}"
      message_template: "{{ inputs.question }}\n\n{{ run.outputs.tally.digest }}"
    - id: record
      type: transform
      transform: |
        const {chair, person, tally} = run.outputs;
        const same = (a, b) => a.trim().toLowerCase() === b.trim().toLowerCase();
        const said = chair?.option ?? person?.payload ?? tally.majority;
        const decision = inputs.options.split(",").map((it) => it.trim()).find((it) => same(it, said));
        if (decision === undefined) throw new Error(`the chair chose ${JSON.stringify(said)}, which is not among the options`);
        const support = tally.positions.filter((it) => it.option === decision);
        ({
          question: inputs.question,
          decision,
          reason: chair?.reason ?? person?.comment ?? null,
          decided_by: person?.decided_by.name ?? (chair ? "chair" : "vote"),
          rounds: tally.rounds,
          support,
          dissent: tally.positions.filter((it) => it.option !== decision),
          follow_ups: [...new Set((chair ? [chair] : support).map((it) => it.follow_up?.trim()).filter(Boolean))],
        });
    - {id: minutes, type: output}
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
    - {from: users-1, to: said-1}
    - {from: operations-1, to: said-1}
    - {from: cost-1, to: said-1}
    - {from: users-2, to: said-2}
    - {from: operations-2, to: said-2}
    - {from: cost-2, to: said-2}
    - {from: users-3, to: said-3}
    - {from: operations-3, to: said-3}
    - {from: cost-3, to: said-3}
    - {from: said-1, to: round-2}
    - {from: said-2, to: is-agreed}
    - {from: said-3, to: tally}
    - {from: tally, to: who-decides}
    - {from: chair, to: record}
    - {from: person, to: record}
    - {from: record, to: minutes}
    - {from: record, to: any-follow-ups}
    - {from: file, to: follow-ups}
    - {from: none, to: follow-ups}
