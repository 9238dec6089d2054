schema_version: "1.0"
workflow:
  id: release-notes
  name: Release notes
  description: Draft the notes, and have a person name the release.
  inputs:
    - {
        name: changes,
        type: string,
        required: true,
        description: What was merged.,
        validation: { max_length: 2000 },
      }
    - { name: version, type: string, default: "2.4", validation: { pattern: '^\d+\.\d+$' } }
    - { name: audience, type: string, default: operators, validation: { enum: [operators, customers] } }
    - { name: words, type: number, default: 100, validation: { min: 10, max: 500 } }
    - { name: public, type: boolean, default: true }
    - { name: token, type: secret }
  agents:
    - { id: writer, system_prompt: You write release notes. }
  nodes:
    - { id: given, type: input }
    - { id: draft, type: agent, agent_ref: writer, prompt_template: "Write notes on {{ inputs.changes }}" }
    - {
        id: route,
        type: condition,
        expression: inputs.public,
        branches: [{ when: true, target_node: name }],
        default: quietly,
      }
    - { id: name, type: human_gate, gate_type: input, message_template: "Name it: {{ run.outputs.draft }}" }
    - { id: quietly, type: transform, transform: "'internal'" }
    - {
        id: notes,
        type: transform,
        transform: "({text: run.outputs.draft, name: run.outputs.name?.payload})",
      }
    - { id: result, type: output }
  edges:
    - { from: given, to: draft }
    - { from: given, to: route }
    - { from: draft, to: notes }
    - { from: name, to: notes }
    - { from: quietly, to: notes }
    - { from: notes, to: result }
