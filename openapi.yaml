# Generated from the routes by `taskyard openapi`.
components:
  responses:
    Problem:
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
      description: >-
        The request was refused, and changed nothing; or, with 503, it may be sent
        again.
  schemas:
    Action:
      description: >-
        What approving lets happen. The variants differ in their required fields, so
        they need no tag.
      oneOf:
      - description: An agent writes to a forge. `request` holds its tool's arguments.
        properties:
          call:
            oneOf:
            - $ref: "#/components/schemas/CallName"
              description: Its place in the transcript.
            - type: "null"
          repo:
            type: string
          request:
            type: object
          tool:
            type: string
        required:
        - repo
        - tool
        - request
        type: object
      - properties:
          arguments:
            type: object
          call:
            oneOf:
            - $ref: "#/components/schemas/CallName"
              description: Its place in the transcript.
            - type: "null"
          diff:
            description: What a write would change.
            type:
            - string
            - "null"
          tool:
            type: string
        required:
        - tool
        - arguments
        type: object
      - properties:
          allowance_microcents:
            $ref: "#/components/schemas/Microcents"
            description: What approving adds to the limit.
          limit_microcents:
            $ref: "#/components/schemas/Microcents"
          spent_microcents:
            $ref: "#/components/schemas/Microcents"
        required:
        - limit_microcents
        - spent_microcents
        - allowance_microcents
        type: object
      - $ref: "#/components/schemas/Push"
      - $ref: "#/components/schemas/Merge"
      - $ref: "#/components/schemas/Start"
      - $ref: "#/components/schemas/NodeGate"
      - $ref: "#/components/schemas/Rise"
      - $ref: "#/components/schemas/Promotion"
      - description: >-
          An outside agent that cannot ask is started, and may then run anything inside
          the sandbox.
        properties:
          command:
            items:
              type: string
            type: array
          executor:
            $ref: "#/components/schemas/Name"
        required:
        - executor
        - command
        type: object
      - description: An agent resolves a conflict between subtasks, guided by the approver's comment.
        properties:
          diff:
            type: string
          gate:
            $ref: "#/components/schemas/Gate"
          paths:
            items:
              type: string
            type: array
          subtask:
            $ref: "#/components/schemas/Name"
        required:
        - gate
        - subtask
        - paths
        - diff
        type: object
      - description: The developer starts on this plan.
        properties:
          gate:
            $ref: "#/components/schemas/Gate"
          plan:
            type: string
        required:
        - gate
        - plan
        type: object
      - description: A branch is pushed that undoes a merge, and a pull request opened for it.
        properties:
          api_url:
            type:
            - string
            - "null"
          reverts:
            $ref: "#/components/schemas/Breakage"
          url:
            type: string
        required:
        - reverts
        - url
        type: object
      - description: The server merges in the repository again.
        properties:
          resumes_after:
            $ref: "#/components/schemas/Breakage"
        required:
        - resumes_after
        type: object
      - description: A ticket is told how its run stands.
        properties:
          note:
            $ref: "#/components/schemas/StatusNote"
          replies:
            description: If there are any, they are posted in place of the note.
            items:
              $ref: "#/components/schemas/Reply"
            type: array
          repo:
            $ref: "#/components/schemas/RepoName"
          ticket_id:
            type: string
          writes:
            $ref: "#/components/schemas/TicketWrites"
        required:
        - repo
        - ticket_id
        - writes
        - note
        type: object
    Actor:
      properties:
        id:
          type: string
        kind:
          $ref: "#/components/schemas/ActorKind"
        name:
          type: string
      required:
      - kind
      - id
      - name
      type: object
    ActorKind:
      enum:
      - key
      - user
      - agent
      - system
      - timeout
      type: string
    Agent:
      description: Absent lists grant nothing.
      properties:
        allowed_command_globs:
          description: >-
            Patterns with `*` and `?`. A line with shell operators matches none but the
            lone `*`.
          items:
            type: string
          type: array
        allowed_commands:
          description: Shell lines that it may run, exactly as written.
          items:
            type: string
          type: array
        allowed_domains:
          description: The exact hosts that `http_request` may reach.
          items:
            $ref: "#/components/schemas/HostName"
          type: array
        autonomy:
          oneOf:
          - $ref: "#/components/schemas/Autonomy"
            description: Counts only where it is stricter than the tenant's.
          - type: "null"
        compaction:
          $ref: "#/components/schemas/Compaction"
        credentials:
          description: Headers that the server adds to `http_request`. The model never sees them.
          items:
            $ref: "#/components/schemas/Credential"
          type: array
        delegated_tools:
          description: >-
            Besides its `tools`, those that the tasks which it files may use. It cannot
            call them itself.
          items:
            $ref: "#/components/schemas/ToolName"
          type: array
        description:
          description: What other agents are told of it.
          type:
          - string
          - "null"
        fallback_chain:
          description: Asked in turn when a provider is down, limits the rate, or refuses the key.
          items:
            $ref: "#/components/schemas/ModelRef"
          type: array
        input_schema:
          oneOf:
          - $ref: "#/components/schemas/JsonSchema"
          - type: "null"
        knowledge:
          description: Facts that follow its prompt.
          items:
            type: string
          type: array
        level:
          $ref: "#/components/schemas/Level"
          description: From `senior` up, it may save shared memory.
        loop_type:
          $ref: "#/components/schemas/LoopType"
        manager:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: Another agent.
          - type: "null"
        max_replans:
          default: 3
          description: Times that it may replace a task's plan.
          format: int32
          minimum: 0
          type: integer
        max_tokens:
          description: >-
            Of a reply, with its reasoning. By default 64000 for a model that is known to
            allow that, and else 16384.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
        max_tool_rounds:
          default: 50
          format: int32
          minimum: 1
          type: integer
        model:
          description: >-
            A model's name or, without `provider`, one of the aliases `small`, `medium` and
            `large`.
          type:
          - string
          - "null"
        notes:
          description: Whether its `MEMORY.md` and `memory/` outlive its tasks.
          type: boolean
        output_schema:
          oneOf:
          - $ref: "#/components/schemas/JsonSchema"
          - type: "null"
        paths:
          oneOf:
          - $ref: "#/components/schemas/PathPolicy"
          - type: "null"
        provider:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: By default, the provider of the tenant's `default_model`.
          - type: "null"
        reasoning_effort:
          oneOf:
          - $ref: "#/components/schemas/ReasoningEffort"
          - type: "null"
        recovery_hints:
          items:
            $ref: "#/components/schemas/RecoveryHint"
          type: array
        role:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: Only an agent that has one is chosen by an assignment strategy.
          - type: "null"
        skills:
          items:
            type: string
          type: array
        system_prompt:
          type: string
        tool_descriptions:
          additionalProperties:
            type: string
          description: Added to what those tools say of themselves.
          propertyNames:
            enum:
            - read_file
            - list_directory
            - write_file
            - edit_file
            - search_files
            - run_command
            - git_status
            - git_diff
            - http_request
            - web_search
            - submit_review
            - web_fetch
            - list_tasks
            - get_task
            - list_events
            - create_task
            - update_task_status
            - add_task_comment
            - complete_task
            - fail_task
            - list_catalogue
            - dispatch_workflow
            - search_memory
            - save_memory
            - vault_get
            - vault_request
            - cron
            - list_issues
            - get_issue
            - label_issue
            - comment_on_issue
            - load_skill
            - set_plan
            - finish_step
            - ask_question
            - end_without_change
            - browser
            - start_run
            type: string
          type: object
        tools:
          items:
            $ref: "#/components/schemas/ToolName"
          type: array
        worker_labels:
          description: Its work goes only to a worker that has all of these.
          items:
            $ref: "#/components/schemas/Name"
          type: array
      required:
      - system_prompt
      type: object
    AgentView:
      allOf:
      - $ref: "#/components/schemas/Agent"
      - properties:
          id:
            type: string
        required:
        - id
        type: object
    Alias:
      enum:
      - small
      - medium
      - large
      type: string
    AliasTarget:
      description: >-
        One model, or several to choose from. A patch that names the other form
        replaces it.
      properties:
        candidates:
          default: []
          description: >-
            In place of `provider` and `model`. A task starts on the best, and falls back
            on the others.
          items:
            $ref: "#/components/schemas/ModelRef"
          type: array
        choose:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Preference"
            description: By default `cheapest`.
          - type: "null"
        model:
          default: null
          type:
          - string
          - "null"
        provider:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
      type: object
    Alive:
      properties:
        status:
          type: string
        version:
          type: string
      required:
      - status
      - version
      type: object
    AllowanceView:
      allOf:
      - $ref: "#/components/schemas/BudgetView"
      - properties:
          quotas:
            items:
              $ref: "#/components/schemas/QuotaView"
            type: array
        type: object
      description: The month, and the present period of each quota.
    Applied:
      properties:
        dry_run:
          type: boolean
        items:
          items:
            $ref: "#/components/schemas/AppliedItem"
          type: array
      required:
      - items
      - dry_run
      type: object
    AppliedChange:
      enum:
      - created
      - updated
      - unchanged
      - deleted
      type: string
    AppliedItem:
      properties:
        fields:
          description: Those that an update changes.
          items:
            type: string
          type: array
        key:
          description: Its place in the file, such as `agents.scout`.
          type: string
        outcome:
          $ref: "#/components/schemas/AppliedChange"
      required:
      - key
      - outcome
      type: object
    ApprovalId:
      format: uuid
      type: string
    ApprovalKind:
      enum:
      - tool_call
      - budget
      - gate
      - external_action
      type: string
    ApprovalRules:
      properties:
        logins:
          additionalProperties:
            items:
              type: string
            type: array
          default: {}
          description: >-
            The keys and users of a person in a ticket system, such as `github:ann`, where
            their names are not that login.
          propertyNames:
            type: string
          type: object
        requester_may_approve:
          default: true
          description: When false, whoever filed a task or one of its ancestors can only reject.
          type: boolean
      type: object
    ApprovalStatus:
      enum:
      - pending
      - approved
      - rejected
      - changes_requested
      - expired
      - cancelled
      type: string
    ApprovalTimeout:
      description: A patch that names another `policy` starts from an empty section.
      properties:
        chain:
          default: []
          description: For `escalation`. An approval that outlasts the last link expires.
          items:
            $ref: "#/components/schemas/ChainLink"
          type: array
        policy:
          $ref: "#/components/schemas/TimeoutPolicy"
          default: wait
        tiers:
          additionalProperties:
            $ref: "#/components/schemas/Tier"
          default: {}
          description: For `tiered`. A risk that has no entry waits.
          propertyNames:
            enum:
            - low
            - medium
            - high
            type: string
          type: object
        timeout_seconds:
          default: null
          description: For `deny`. By default a day.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
      type: object
    ApprovalView:
      properties:
        action:
          $ref: "#/components/schemas/Action"
        approvers:
          description: If there are any, only they and admins may decide.
          items:
            type: string
          type: array
        choices:
          description: What the caller may decide now.
          items:
            $ref: "#/components/schemas/Choice"
          type: array
        comment:
          type:
          - string
          - "null"
        created_at:
          format: date-time
          type: string
        decided_at:
          format: date-time
          type:
          - string
          - "null"
        decided_by:
          oneOf:
          - $ref: "#/components/schemas/Actor"
          - type: "null"
        expires_at:
          description: When `approval_timeout` next acts on it. Null if it waits.
          format: date-time
          type:
          - string
          - "null"
        history:
          oneOf:
          - $ref: "#/components/schemas/History"
            description: At the gate `before-dev`, while it is pending.
          - type: "null"
        id:
          $ref: "#/components/schemas/ApprovalId"
        kind:
          $ref: "#/components/schemas/ApprovalKind"
        requested_by:
          $ref: "#/components/schemas/Actor"
          description: Who filed the task.
        risk:
          $ref: "#/components/schemas/Risk"
        run_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        status:
          $ref: "#/components/schemas/ApprovalStatus"
        summary:
          type: string
        task_id:
          $ref: "#/components/schemas/TaskId"
      required:
      - id
      - kind
      - status
      - task_id
      - risk
      - summary
      - action
      - requested_by
      - approvers
      - choices
      - created_at
      type: object
    Archived:
      description: An entry of a consolidation's `output`.
      properties:
        copy:
          description: Its key on the shelf `archive`.
          type: string
        left_version:
          description: The version that the merge left under its name, or 0 if it left none.
          format: int32
          minimum: 0
          type: integer
        note:
          $ref: "#/components/schemas/NoteName"
      required:
      - note
      - copy
      - left_version
      type: object
    Area:
      description: Case counts in neither list.
      properties:
        labels:
          default: []
          description: "`auth` also stands for `area:auth` and any other scope."
          items:
            type: string
          type: array
        paths:
          default: []
          description: Patterns as in `.gitignore`.
          items:
            type: string
          type: array
      type: object
    Assignment:
      properties:
        strategy:
          $ref: "#/components/schemas/Strategy"
          default: manual
      type: object
    Autonomy:
      properties:
        level:
          $ref: "#/components/schemas/AutonomyLevel"
          default: semi
      type: object
    AutonomyLevel:
      description: From the loosest to the strictest.
      enum:
      - full
      - semi
      - supervised
      - locked
      type: string
    BacktestView:
      allOf:
      - $ref: "#/components/schemas/Standings"
      - $ref: "#/components/schemas/Money"
      - properties:
          created_at:
            format: date-time
            type: string
          error:
            oneOf:
            - $ref: "#/components/schemas/Failure"
            - type: "null"
          id:
            $ref: "#/components/schemas/TaskId"
          repo:
            oneOf:
            - $ref: "#/components/schemas/RepoName"
              description: Null for SWE-bench.
            - type: "null"
          status:
            $ref: "#/components/schemas/Status"
          waiting_on:
            oneOf:
            - $ref: "#/components/schemas/Waiting"
            - type: "null"
        required:
        - id
        - status
        - created_at
        type: object
      description: A backtest is also a task, with the same id.
    BankView:
      properties:
        agent:
          $ref: "#/components/schemas/Name"
        live_version:
          description: Null before the first round, and after a person has edited the agent's harness.
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        versions:
          description: Oldest first.
          items:
            $ref: "#/components/schemas/HarnessVersion"
          type: array
      required:
      - agent
      - versions
      type: object
    BoardColumn:
      description: Every task is in one. A parent whose children are under way is `working`.
      enum:
      - needs_person
      - queued
      - working
      - waiting
      - ended
      type: string
    Breakage:
      description: A merge by the server has turned the default branch's CI red.
      properties:
        branch:
          type: string
        failed_checks:
          items:
            type: string
          type: array
        merge_commit:
          $ref: "#/components/schemas/ObjectId"
        pull_request:
          $ref: "#/components/schemas/PullRequest"
        repo:
          $ref: "#/components/schemas/RepoName"
      required:
      - repo
      - pull_request
      - branch
      - merge_commit
      - failed_checks
      type: object
    Budget:
      properties:
        downgrade_map:
          additionalProperties:
            $ref: "#/components/schemas/Alias"
          default: {}
          description: >-
            From 85% of the month, a task that would start on one alias's model starts on
            the other's.
          propertyNames:
            enum:
            - small
            - medium
            - large
            type: string
          type: object
        on_exceed:
          $ref: "#/components/schemas/OnExceed"
          default: pause_for_approval
        per_agent_daily_limit:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: A hard limit on each agent's UTC day.
          - type: "null"
        per_task_limit:
          $ref: "#/components/schemas/Usd"
          default: 5
          description: >-
            The budget of a task or run that names none, and the most that anyone but an
            admin may name.
        quotas:
          additionalProperties:
            $ref: "#/components/schemas/Quota"
          default: {}
          description: By provider, for those that are paid by subscription.
          propertyNames:
            description: A kebab-case id.
            type: string
          type: object
        total_monthly:
          $ref: "#/components/schemas/Usd"
          default: 100
          description: A hard limit on each UTC month.
      type: object
    BudgetScope:
      enum:
      - task
      - agent_day
      - month
      type: string
    BudgetView:
      description: This UTC month.
      properties:
        held_microcents:
          $ref: "#/components/schemas/Microcents"
          description: The worst-case price of calls in flight.
        limit_microcents:
          $ref: "#/components/schemas/Microcents"
        spent_microcents:
          $ref: "#/components/schemas/Microcents"
        unconfirmed_microcents:
          $ref: "#/components/schemas/Microcents"
          description: >-
            The worst-case price of calls that were cut off or gave no usage. It counts
            against the limit.
      required:
      - limit_microcents
      - spent_microcents
      - unconfirmed_microcents
      - held_microcents
      type: object
    CallId:
      description: One request to a model, and its row in the ledger.
      format: uuid
      type: string
    CallName:
      description: >-
        Names a tool call by its reply's position in the transcript, and its own in
        that reply.
      properties:
        position:
          format: int32
          minimum: 0
          type: integer
        step:
          format: int32
          minimum: 0
          type: integer
      required:
      - step
      - position
      type: object
    CallState:
      enum:
      - held
      - settled
      - released
      - unconfirmed
      type: string
    CallView:
      description: One request to a model.
      properties:
        agent:
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        attempt:
          format: int32
          minimum: 0
          type: integer
        cost_microcents:
          $ref: "#/components/schemas/Microcents"
        created_at:
          format: date-time
          type: string
        id:
          $ref: "#/components/schemas/CallId"
        model:
          description: The model that was asked, and whose price counts.
          type: string
        provider:
          $ref: "#/components/schemas/Name"
        reported_model:
          description: The name that the reply gave, such as a dated version.
          type:
          - string
          - "null"
        state:
          $ref: "#/components/schemas/CallState"
        task_id:
          $ref: "#/components/schemas/TaskId"
        usage:
          oneOf:
          - $ref: "#/components/schemas/Usage"
          - type: "null"
        worst_case_microcents:
          $ref: "#/components/schemas/Microcents"
          description: It counts against the limits while the call is `held` or `unconfirmed`.
      required:
      - id
      - task_id
      - attempt
      - provider
      - model
      - state
      - worst_case_microcents
      - cost_microcents
      - created_at
      type: object
    Candidate:
      description: One entry of a round's `output`.
      properties:
        cause:
          $ref: "#/components/schemas/FailureCode"
        edit:
          oneOf:
          - $ref: "#/components/schemas/Edit"
            description: Null for what could not be read as an edit.
          - type: "null"
        refused:
          description: Why it did not win.
          type:
          - string
          - "null"
        scores:
          oneOf:
          - $ref: "#/components/schemas/Scores"
          - type: "null"
        version:
          description: In the bank, if it won.
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
      required:
      - cause
      type: object
    Capacity:
      description: The most attempts that may run at once in each lane.
      properties:
        agents:
          minimum: 0
          type: integer
        jobs:
          minimum: 0
          type: integer
      required:
      - agents
      - jobs
      type: object
    Case:
      properties:
        agent:
          $ref: "#/components/schemas/Name"
        brief:
          type: string
        check:
          description: >-
            Shell lines that the server runs on a copy of the agent's files, after the
            repository's `setup`. All must pass.
          items:
            type: string
          type: array
        commit:
          $ref: "#/components/schemas/GitRef"
          description: Its whole id, so that the case stays the same.
        from_task:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
            description: >-
              The task or loop run that it was saved from. What is left out here is taken
              from that.
          - type: "null"
        held_out:
          description: The proposer sees nothing of it, and no candidate may lose on it.
          type: boolean
        protected_paths:
          description: >-
            A trial that changes one of these fails, as does one that changes a script
            which `check` runs.
          items:
            type: string
          type:
          - array
          - "null"
        real_change:
          oneOf:
          - $ref: "#/components/schemas/ObjectId"
            description: |-
              A later commit that really resolved it. Its tests then replace the agent's before `check` runs, and the agent
              can reach nothing that is later than `commit`.
          - type: "null"
        repo:
          $ref: "#/components/schemas/RepoName"
      required:
      - agent
      - brief
      - repo
      - commit
      - check
      type: object
    CaseResult:
      properties:
        cost_microcents:
          $ref: "#/components/schemas/Microcents"
          description: With what is unconfirmed.
        detail:
          description: Why it is not resolved.
          type:
          - string
          - "null"
        outcome:
          $ref: "#/components/schemas/TrialOutcome"
        run_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
            description: Its `/diff` is the contestant's change, and its children have the transcripts.
          - type: "null"
        seconds:
          format: int64
          minimum: 0
          type: integer
        verdict:
          oneOf:
          - $ref: "#/components/schemas/ProofVerdict"
          - type: "null"
      required:
      - outcome
      - cost_microcents
      - seconds
      type: object
    CaseResults:
      properties:
        base:
          $ref: "#/components/schemas/GitRef"
        id:
          type: string
        real_change:
          oneOf:
          - $ref: "#/components/schemas/ObjectId"
            description: Null for an instance of SWE-bench.
          - type: "null"
        results:
          description: One for each contestant, in their order.
          items:
            $ref: "#/components/schemas/CaseResult"
          type: array
        task_id:
          $ref: "#/components/schemas/TaskId"
          description: That checked it. Its `/diff` is the real change.
        ticket_from:
          $ref: "#/components/schemas/TicketFrom"
        title:
          type: string
      required:
      - id
      - title
      - ticket_from
      - base
      - task_id
      - results
      type: object
    CaseView:
      allOf:
      - $ref: "#/components/schemas/Case"
      - properties:
          id:
            type: string
        required:
        - id
        type: object
    CatalogueEntry:
      allOf:
      - $ref: "#/components/schemas/SquadWorkflow"
      - properties:
          missing_secrets:
            description: It cannot be dispatched until these are set.
            items:
              $ref: "#/components/schemas/SecretName"
            type: array
          squad:
            $ref: "#/components/schemas/Name"
        required:
        - squad
        - missing_secrets
        type: object
    ChainLink:
      properties:
        approvers:
          description: >-
            Names or ids of keys or users. Those of earlier links, and admins, may still
            decide.
          items:
            type: string
          type: array
        timeout_seconds:
          description: The last link may have none, and then waits.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
      required:
      - approvers
      type: object
    Change:
      enum:
      - added
      - modified
      - deleted
      type: string
    ChangeRequest:
      properties:
        comment:
          description: What the agent is to change.
          type: string
      required:
      - comment
      type: object
    ChangedFile:
      properties:
        change:
          $ref: "#/components/schemas/Change"
        path:
          type: string
      required:
      - path
      - change
      type: object
    Check:
      properties:
        command:
          type: string
        duration_ms:
          format: int64
          minimum: 0
          type: integer
        exit_code:
          description: Null when the command was stopped at a limit.
          format: int32
          type:
          - integer
          - "null"
        output:
          description: "If it is long: its start, its end, and the lines between them that speak of a failure."
          type: string
        passed:
          type: boolean
        passed_on_base:
          description: Null if it did not get to run on the base.
          type:
          - boolean
          - "null"
        refused_hosts:
          description: That it tried to reach, and that the repository's `allowed_domains` lacks.
          items:
            type: string
          type: array
      required:
      - command
      - passed
      - duration_ms
      - output
      - refused_hosts
      type: object
    CheckedIn:
      description: Where the checks ran.
      properties:
        has_network:
          default: false
          type: boolean
        images:
          additionalProperties:
            type: string
          default: {}
          description: Each with its digest.
          propertyNames:
            type: string
          type: object
        sandbox:
          default: ""
          type: string
        services:
          default: []
          items:
            type: string
          type: array
        variables:
          additionalProperties:
            type: string
          default: {}
          propertyNames:
            type: string
          type: object
      type: object
    Choice:
      description: A person's answer.
      enum:
      - approve
      - reject
      - request_changes
      type: string
    Ci:
      description: Of several checks, the latest of these counts.
      enum:
      - none
      - green
      - inconclusive
      - pending
      - red
      type: string
    ColumnCounts:
      properties:
        needs_person:
          format: int64
          minimum: 0
          type: integer
        queued:
          format: int64
          minimum: 0
          type: integer
        waiting:
          format: int64
          minimum: 0
          type: integer
        working:
          format: int64
          minimum: 0
          type: integer
      required:
      - needs_person
      - queued
      - working
      - waiting
      type: object
    Comment:
      properties:
        author:
          $ref: "#/components/schemas/Actor"
        body:
          type: string
        created_at:
          format: date-time
          type: string
        images:
          items:
            $ref: "#/components/schemas/ImageId"
          type: array
        number:
          description: Counts from 1 on each task.
          format: int32
          minimum: 0
          type: integer
        task_id:
          $ref: "#/components/schemas/TaskId"
      required:
      - task_id
      - number
      - author
      - body
      - created_at
      type: object
    Commits:
      properties:
        author:
          default: null
          description: Like `Name <email>`. By default Taskyard.
          type:
          - string
          - "null"
        committer:
          default: null
          description: By default the author.
          type:
          - string
          - "null"
        signing_key_secret:
          default: null
          oneOf:
          - $ref: "#/components/schemas/SecretName"
            description: >-
              The stored secret that holds a private SSH key, without a passphrase, which
              signs them.
          - type: "null"
      type: object
    Compaction:
      description: >-
        Older messages are sent as a summary once there are too many. The stored
        transcript stays whole.
      properties:
        enabled:
          default: true
          type: boolean
        keep_recent_messages:
          default: null
          description: 12 by default; fewer are kept if they would not fit.
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        max_context_chars:
          default: null
          description: By default sized from the model's window, or 48000 when that is unknown.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
        max_summary_chars:
          default: null
          description: By default a twelfth of `max_context_chars`, and 16000 at most.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
      type: object
    Comparison:
      properties:
        could_be_chance:
          description: Whether that is above 0.05, shared among the comparisons.
          type: boolean
        one:
          type: string
        other:
          type: string
        p_value:
          description: Of the exact two-sided sign test.
          format: double
          type: number
        pairs:
          $ref: "#/components/schemas/Pairs"
          description: On the cases that both have finished. A win is one that only `one` resolved.
      required:
      - one
      - other
      - pairs
      - p_value
      - could_be_chance
      type: object
    Consent:
      properties:
        comment:
          type:
          - string
          - "null"
        payload:
          description: >-
            Only for a workflow's gate, whose output then has it. A gate of the type
            `input` needs one.
      type: object
    Contestant:
      description: What is null is as the tenant's agents have it.
      properties:
        executor:
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        model:
          oneOf:
          - $ref: "#/components/schemas/ModelRef"
          - type: "null"
      type: object
    CorePolicy:
      description: It is in every agent's prompt. No tool writes one.
      properties:
        text:
          type: string
      required:
      - text
      type: object
    Covering:
      description: It is skipped for a change that lies wholly in other entries' `paths`.
      properties:
        command:
          type: string
        paths:
          description: Patterns as in `.gitignore`.
          items:
            type: string
          type: array
      required:
      - command
      - paths
      type: object
    Credential:
      properties:
        header:
          type: string
        host:
          $ref: "#/components/schemas/HostName"
          description: One of `allowed_domains`, and of the secret's `hosts`.
        secret:
          $ref: "#/components/schemas/SecretName"
          description: The stored secret that holds the header's whole value, such as `Bearer abc`.
      required:
      - host
      - header
      - secret
      type: object
    CriterionVerdict:
      properties:
        criterion:
          type: string
        met:
          type: boolean
      required:
      - criterion
      - met
      type: object
    DangerousAreas:
      additionalProperties:
        $ref: "#/components/schemas/Area"
      propertyNames:
        description: A kebab-case id.
        type: string
      type: object
    DelegationLimits:
      properties:
        max_children:
          default: 10
          description: That the agent of one task may file.
          format: int32
          maximum: 100
          minimum: 0
          type: integer
        max_per_minute:
          default: 10
          description: That one agent may give to one other in a minute, over all its tasks.
          format: int32
          maximum: 100
          minimum: 0
          type: integer
      type: object
    DeliveryAttempt:
      properties:
        at:
          format: date-time
          type: string
        error:
          description: Why there was no answer.
          type:
          - string
          - "null"
        response_status:
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        retry_after_seconds:
          description: As the receiver asked.
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
      required:
      - at
      type: object
    DeliveryStatus:
      enum:
      - pending
      - delivered
      - failed
      type: string
    DeliveryView:
      description: One event on its way to one webhook.
      properties:
        attempts:
          format: int32
          minimum: 0
          type: integer
        created_at:
          format: date-time
          type: string
        last_attempt:
          oneOf:
          - $ref: "#/components/schemas/DeliveryAttempt"
          - type: "null"
        next_attempt_at:
          format: date-time
          type:
          - string
          - "null"
        seq:
          format: int64
          minimum: 0
          type: integer
        status:
          $ref: "#/components/schemas/DeliveryStatus"
        type:
          type: string
      required:
      - seq
      - type
      - status
      - attempts
      - created_at
      type: object
    Diagnostics:
      properties:
        findings:
          items:
            $ref: "#/components/schemas/Finding"
          type: array
      required:
      - findings
      type: object
    Difference:
      description: Long values are abridged, and a long text to the lines that differ.
      properties:
        field:
          description: Dotted.
          type: string
        from: {}
        to: {}
      required:
      - field
      - from
      - to
      type: object
    Diffstat:
      properties:
        binaries:
          description: >-
            The files that git takes for binary, whose changes are neither counted nor
            shown.
          items:
            type: string
          type: array
        files:
          description: A renamed file is there under both its names.
          items:
            $ref: "#/components/schemas/ChangedFile"
          type: array
        is_abridged:
          description: Whether there are more files than are listed.
          type: boolean
        lines:
          description: Added and removed.
          format: int64
          minimum: 0
          type: integer
        tests:
          description: The tests that the base has and the commit modifies or deletes.
          items:
            $ref: "#/components/schemas/ChangedFile"
          type: array
      required:
      - files
      - is_abridged
      - lines
      - binaries
      - tests
      type: object
    DigestRules:
      description: When routine work is rolled up. A day without any has no digest.
      properties:
        cron:
          default: 0 8 * * *
          type: string
        notify_channel:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: A webhook to send it to. Without one it only lands on the board.
          - type: "null"
        timezone:
          default: UTC
          type: string
      type: object
    Dispatched:
      properties:
        squad:
          $ref: "#/components/schemas/Name"
        workflow:
          type: string
      required:
      - squad
      - workflow
      type: object
    Dropped:
      description: The `output` of a case's first check, unless the case is kept.
      enum:
      - cannot_run
      - fails_after
      - passes_before
      type: string
    DroppedCase:
      properties:
        detail:
          type: string
        id:
          type: string
        reason:
          $ref: "#/components/schemas/Dropped"
        title:
          type: string
      required:
      - id
      - title
      - reason
      - detail
      type: object
    Edit:
      oneOf:
      - description: >-
          Replaces the one place where `old` stands. With an empty `old`, it adds `new`
          at the end.
        properties:
          new:
            type: string
          old:
            type: string
          part:
            enum:
            - prompt
            type: string
        required:
        - old
        - new
        - part
        type: object
      - properties:
          part:
            enum:
            - knowledge
            type: string
          text:
            type: string
        required:
        - text
        - part
        type: object
      - properties:
          hint:
            type: string
          part:
            enum:
            - recovery_hint
            type: string
          when:
            type: string
        required:
        - when
        - hint
        - part
        type: object
      - description: Is added to what the tool says of itself.
        properties:
          part:
            enum:
            - tool_description
            type: string
          text:
            type: string
          tool:
            $ref: "#/components/schemas/Tool"
        required:
        - tool
        - text
        - part
        type: object
      - properties:
          part:
            enum:
            - max_tool_rounds
            type: string
          rounds:
            format: int32
            minimum: 0
            type: integer
        required:
        - rounds
        - part
        type: object
      - properties:
          compaction:
            $ref: "#/components/schemas/Compaction"
          part:
            enum:
            - compaction
            type: string
        required:
        - compaction
        - part
        type: object
    Event:
      allOf:
      - $ref: "#/components/schemas/Happening"
      - properties:
          actor:
            $ref: "#/components/schemas/Actor"
          at:
            format: date-time
            type: string
          run_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
          seq:
            description: Starts at 1 for each tenant and has no gaps.
            format: int64
            minimum: 0
            type: integer
          session_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
          task_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
        required:
        - seq
        - at
        - actor
        type: object
    Evidence:
      description: A commit, and all that is known of it.
      properties:
        account:
          description: The developer's own word on its work, which nothing has checked.
          type: string
        api_url:
          description: Of the forge on which the pull request is opened, updated or merged.
          type:
          - string
          - "null"
        commit:
          type: string
        dangerous_paths:
          description: The first changed file in each dangerous area.
          items:
            $ref: "#/components/schemas/Stray"
          type: array
        diff:
          description: Abridged when long. The run's `/diff` has it whole.
          type: string
        gate:
          oneOf:
          - $ref: "#/components/schemas/Gate"
            description: Set when the same approval also serves a gate.
          - type: "null"
        repo:
          $ref: "#/components/schemas/RepoName"
        review:
          $ref: "#/components/schemas/Review"
        screenshots:
          items:
            $ref: "#/components/schemas/Screenshot"
          type: array
        url:
          type: string
        verification:
          $ref: "#/components/schemas/Verification"
      required:
      - repo
      - url
      - commit
      - diff
      - dangerous_paths
      - verification
      - review
      type: object
    EvolveRules:
      properties:
        cron:
          default: 0 3 * * *
          description: At each slot, the next due goal becomes a run.
          type: string
        protected_paths:
          default: null
          description: Further files that a goal's run may not change, as `.gitignore` patterns.
          items:
            type: string
          type:
          - array
          - "null"
        timezone:
          default: UTC
          type: string
      type: object
    EvolveStopView:
      properties:
        stop_file:
          description: Whether the server's data folder has a file named `STOP`.
          type: boolean
        stopped:
          description: By either of the others.
          type: boolean
        tenant:
          oneOf:
          - $ref: "#/components/schemas/StopSwitch"
          - type: "null"
      required:
      - stopped
      - stop_file
      type: object
    ExecutorKind:
      enum:
      - acp
      - external-command
      - claude-agent-sdk
      - codex-sdk
      type: string
    ExecutorView:
      properties:
        can_ask:
          description: If not, its start is the approval under `supervised` and `locked`.
          type: boolean
        id:
          $ref: "#/components/schemas/Name"
        kind:
          $ref: "#/components/schemas/ExecutorKind"
      required:
      - id
      - kind
      - can_ask
      type: object
    ExternalActions:
      description: Rules for writes to an origin, a forge or a ticket system.
      properties:
        comment:
          $ref: "#/components/schemas/Permission"
          default: allow
          description: A ticket's status comment, and `comment_on_issue`.
        label:
          $ref: "#/components/schemas/Permission"
          default: allow
          description: A ticket's field in a GitHub Project, and `label_issue`.
        merge:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Permission"
            description: The server merges only if this is named or the run has the `before-merge` gate.
          - type: "null"
        policy:
          $ref: "#/components/schemas/Permission"
          default: approval
          description: Covers the actions that are not named. `deny` beats all.
        pull_request:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Permission"
          - type: "null"
        push:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Permission"
          - type: "null"
      type: object
    Failure:
      properties:
        code:
          $ref: "#/components/schemas/FailureCode"
        message:
          type: string
        retryable:
          description: Whether running the same work again, unchanged, may succeed.
          type: boolean
      required:
      - code
      - message
      - retryable
      type: object
    FailureCode:
      enum:
      - validation
      - provider_auth
      - provider_quota
      - provider_rate_limit
      - provider_unavailable
      - context_overflow
      - content_filter
      - output_limit
      - tool_denied
      - tool_failed
      - budget_exceeded
      - turn_limit
      - no_progress
      - run_timeout
      - dependency_failed
      - sandbox_error
      - repository_error
      - forge_error
      - verification_failed
      - rejected
      - no_change
      - gave_up
      - internal
      type: string
    FeedTicket:
      properties:
        expires_in_seconds:
          format: int64
          minimum: 0
          type: integer
        ticket:
          type: string
      required:
      - ticket
      - expires_in_seconds
      type: object
    FileFault:
      properties:
        column:
          format: int64
          minimum: 0
          type: integer
        line:
          format: int64
          minimum: 0
          type: integer
        message:
          type: string
        path:
          description: Within a bundle.
          type:
          - string
          - "null"
      required:
      - line
      - column
      - message
      type: object
    Finding:
      properties:
        check:
          type: string
        detail:
          type: string
        remedy:
          type:
          - string
          - "null"
        status:
          $ref: "#/components/schemas/Health"
      required:
      - check
      - status
      - detail
      type: object
    Forge:
      properties:
        api_url:
          description: >-
            By default, where that kind of forge has it on the host of the repository's
            `url`.
          type:
          - string
          - "null"
        app:
          oneOf:
          - $ref: "#/components/schemas/GithubApp"
            description: In place of `token_secret`.
          - type: "null"
        ci_grace_seconds:
          description: >-
            How long checks have to appear after a push. Nothing is merged unasked before
            that.
          format: int32
          maximum: 86400
          minimum: 0
          type: integer
        ci_timeout_seconds:
          description: How long they have to finish before a person is called.
          format: int32
          maximum: 86400
          minimum: 0
          type: integer
        draft:
          description: Whether a run's pull request is opened as a draft.
          type: boolean
        kind:
          $ref: "#/components/schemas/ForgeKind"
        labels:
          description: For each pull request, when it is opened.
          items:
            type: string
          type: array
        poll_seconds:
          description: How often its open pull requests are read.
          format: int32
          maximum: 86400
          minimum: 1
          type: integer
        reviewers:
          description: "Whose review is asked for then: user names, or on GitHub and Gitea `organisation/team`."
          items:
            type: string
          type: array
      required:
      - kind
      type: object
    ForgeKind:
      enum:
      - github
      - gitlab
      - gitea
      type: string
    ForkedFrom:
      properties:
        inherited_cost_microcents:
          $ref: "#/components/schemas/Microcents"
          description: What the kept steps cost the original. The fork's own cost leaves it out.
        step:
          format: int32
          minimum: 0
          type: integer
        task_id:
          $ref: "#/components/schemas/TaskId"
      required:
      - task_id
      - step
      - inherited_cost_microcents
      type: object
    Gate:
      description: In the order in which a run meets them.
      enum:
      - spec
      - before-dev
      - plan
      - conflict
      - before-pr
      - before-merge
      type: string
    GateType:
      enum:
      - approval
      - input
      - review
      type: string
    GitRef:
      description: A branch, a tag or a commit's id.
      type: string
    GithubApp:
      properties:
        id:
          format: int64
          minimum: 0
          type: integer
        private_key_secret:
          $ref: "#/components/schemas/SecretName"
          description: The stored secret that holds its private key, in PEM.
      required:
      - id
      - private_key_secret
      type: object
    Goal:
      properties:
        acceptance_criteria:
          items:
            type: string
          type: array
        agent_profile:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: By default `developer`.
          - type: "null"
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: For each run. By default the tenant's `per_task_limit`.
          - type: "null"
        description:
          type:
          - string
          - "null"
        enabled:
          description: False keeps the schedule from it. It can still be run by hand.
          type: boolean
        every_days:
          description: >-
            After which it is due again. Without it, it is due once, and again after an
            edit.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
        priority:
          $ref: "#/components/schemas/Priority"
        repo:
          $ref: "#/components/schemas/RepoName"
        title:
          type: string
      required:
      - repo
      - title
      type: object
    GoalView:
      allOf:
      - $ref: "#/components/schemas/Goal"
      - properties:
          due:
            description: Whether the schedule may take it at its next slot.
            type: boolean
          id:
            type: string
          last_run_at:
            format: date-time
            type:
            - string
            - "null"
          last_run_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
        required:
        - id
        - due
        type: object
    GraphNode:
      properties:
        after:
          description: The nodes from which a control edge leads to it.
          items:
            type: string
          type: array
        id:
          type: string
        reads:
          description: The nodes that it waits for because its templates read them.
          items:
            type: string
          type: array
        type:
          $ref: "#/components/schemas/NodeType"
      required:
      - id
      - type
      - after
      - reads
      type: object
    HandedOver:
      properties:
        head:
          description: The ref that has its head in the repository.
          type: string
        label:
          description: That it was handed over by. To remove it takes the pull request back.
          type:
          - string
          - "null"
        only:
          oneOf:
          - $ref: "#/components/schemas/Only"
            description: Null for CI, the review and conflicts together.
          - type: "null"
        read_only:
          description: Why nothing can be pushed to its branch, so that it gets only the proof.
          type:
          - string
          - "null"
      required:
      - head
      type: object
    Handling:
      properties:
        agent_profile:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        human_gates:
          default: []
          description: Added to the tenant's.
          items:
            type: string
          type: array
        risk:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Risk"
          - type: "null"
        spec_level:
          default: null
          oneOf:
          - $ref: "#/components/schemas/SpecLevel"
          - type: "null"
      type: object
    Handover:
      properties:
        assigned_to:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: Another agent to carry on, with its own prompt and model.
          - type: "null"
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: Its new budget, what it has spent included.
          - type: "null"
        comment:
          type:
          - string
          - "null"
      type: object
    Happening:
      oneOf:
      - properties:
          data:
            properties:
              assigned_to:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              parent_id:
                oneOf:
                - $ref: "#/components/schemas/TaskId"
                - type: "null"
              status:
                $ref: "#/components/schemas/Status"
              title:
                type: string
              type:
                $ref: "#/components/schemas/TaskKind"
            required:
            - type
            - title
            - status
            type: object
          type:
            enum:
            - task.created
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              changes:
                items:
                  $ref: "#/components/schemas/Difference"
                type: array
              fields:
                items:
                  type: string
                type: array
            required:
            - fields
            type: object
          type:
            enum:
            - task.updated
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              error:
                oneOf:
                - $ref: "#/components/schemas/Failure"
                - type: "null"
              from:
                $ref: "#/components/schemas/Status"
              to:
                $ref: "#/components/schemas/Status"
              waiting_on:
                oneOf:
                - $ref: "#/components/schemas/Waiting"
                - type: "null"
            required:
            - from
            - to
            type: object
          type:
            enum:
            - task.status_changed
            type: string
        required:
        - data
        - type
        type: object
      - description: The status stays, and the reason for waiting has changed.
        properties:
          data:
            description: The status stays, and the reason for waiting has changed.
            properties:
              waiting_on:
                oneOf:
                - $ref: "#/components/schemas/Waiting"
                - type: "null"
            type: object
          type:
            enum:
            - task.waiting
            type: string
        required:
        - data
        - type
        type: object
      - description: It failed in a way that may not happen again, and is queued once more.
        properties:
          data:
            description: It failed in a way that may not happen again, and is queued once more.
            properties:
              error:
                $ref: "#/components/schemas/Failure"
              retry:
                format: int32
                minimum: 0
                type: integer
            required:
            - retry
            - error
            type: object
          type:
            enum:
            - task.retried
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              timeout_ms:
                format: int64
                minimum: 0
                type: integer
              timeout_seconds:
                format: int64
                minimum: 0
                type: integer
            required:
            - timeout_seconds
            - timeout_ms
            type: object
          type:
            enum:
            - run.timeout
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              body:
                type: string
              number:
                format: int32
                minimum: 0
                type: integer
            required:
            - number
            - body
            type: object
          type:
            enum:
            - task.commented
            type: string
        required:
        - data
        - type
        type: object
      - description: "Somebody should hear of this: it asks a question, it failed unattended, or it has a `notify_channel` and came to rest."
        properties:
          data:
            description: "Somebody should hear of this: it asks a question, it failed unattended, or it has a `notify_channel` and came to rest."
            properties:
              detail:
                type: string
              notify_channel:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              status:
                $ref: "#/components/schemas/Status"
              title:
                type: string
            required:
            - title
            - status
            - detail
            type: object
          type:
            enum:
            - task.attention
            type: string
        required:
        - data
        - type
        type: object
      - description: A strategy chose its agent, at filing or for a retry.
        properties:
          data:
            description: A strategy chose its agent, at filing or for a retry.
            properties:
              assigned_to:
                $ref: "#/components/schemas/Name"
              strategy:
                $ref: "#/components/schemas/Strategy"
            required:
            - assigned_to
            - strategy
            type: object
          type:
            enum:
            - task.assigned
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              review:
                $ref: "#/components/schemas/Review"
              reviewer:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
            required:
            - review
            type: object
          type:
            enum:
            - task.reviewed
            type: string
        required:
        - data
        - type
        type: object
      - description: Its agent has made or replaced its plan, or ended a step.
        properties:
          data:
            description: Its agent has made or replaced its plan, or ended a step.
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              replans:
                format: int32
                minimum: 0
                type: integer
              steps:
                items:
                  $ref: "#/components/schemas/PlanStep"
                type: array
            required:
            - attempt
            - steps
            - replans
            type: object
          type:
            enum:
            - agent.plan_updated
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              key:
                type: string
              shelf:
                $ref: "#/components/schemas/Shelf"
              version:
                format: int32
                minimum: 0
                type: integer
            required:
            - shelf
            - key
            - version
            type: object
          type:
            enum:
            - memory.saved
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              key:
                type: string
              shelf:
                $ref: "#/components/schemas/Shelf"
            required:
            - shelf
            - key
            type: object
          type:
            enum:
            - memory.deleted
            type: string
        required:
        - data
        - type
        type: object
      - description: "An agent's track record has moved its autonomy: down by itself, or up with a person's approval."
        properties:
          data:
            description: "An agent's track record has moved its autonomy: down by itself, or up with a person's approval."
            properties:
              agent:
                $ref: "#/components/schemas/Name"
              from:
                $ref: "#/components/schemas/AutonomyLevel"
              to:
                $ref: "#/components/schemas/AutonomyLevel"
            required:
            - agent
            - from
            - to
            type: object
          type:
            enum:
            - trust.changed
            type: string
        required:
        - data
        - type
        type: object
      - description: A model's reply that has text. Long text is abridged.
        properties:
          data:
            description: A model's reply that has text. Long text is abridged.
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              stop:
                $ref: "#/components/schemas/Stop"
              text:
                type: string
            required:
            - attempt
            - text
            - stop
            type: object
          type:
            enum:
            - agent.message
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          The model asked for a call, which may yet be denied. Long arguments are
          abridged.
        properties:
          data:
            description: >-
              The model asked for a call, which may yet be denied. Long arguments are
              abridged.
            properties:
              arguments: {}
              attempt:
                format: int32
                minimum: 0
                type: integer
              call:
                $ref: "#/components/schemas/CallName"
              tool:
                type: string
            required:
            - attempt
            - call
            - tool
            - arguments
            type: object
          type:
            enum:
            - agent.tool_call
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              call:
                $ref: "#/components/schemas/CallName"
              content:
                type: string
              outcome:
                $ref: "#/components/schemas/ToolOutcome"
              tool:
                type: string
            required:
            - attempt
            - call
            - tool
            - outcome
            - content
            type: object
          type:
            enum:
            - agent.tool_result
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          A write waits for a person, who is shown this. A long diff is abridged here,
          and whole in the approval.
        properties:
          data:
            description: >-
              A write waits for a person, who is shown this. A long diff is abridged here,
              and whole in the approval.
            properties:
              approval_id:
                $ref: "#/components/schemas/ApprovalId"
              attempt:
                format: int32
                minimum: 0
                type: integer
              call:
                $ref: "#/components/schemas/CallName"
              diff:
                type: string
              path:
                type: string
            required:
            - attempt
            - call
            - approval_id
            - path
            - diff
            type: object
          type:
            enum:
            - agent.file_patch_proposed
            type: string
        required:
        - data
        - type
        type: object
      - description: The messages before the position `before` are now sent as a summary.
        properties:
          data:
            description: The messages before the position `before` are now sent as a summary.
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              before:
                format: int32
                minimum: 0
                type: integer
              summary:
                type: string
            required:
            - attempt
            - before
            - summary
            type: object
          type:
            enum:
            - agent.compacted
            type: string
        required:
        - data
        - type
        type: object
      - description: The model was told that it is repeating itself.
        properties:
          data:
            description: The model was told that it is repeating itself.
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
            required:
            - attempt
            type: object
          type:
            enum:
            - agent.nudged
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              from:
                $ref: "#/components/schemas/ModelRef"
              reason:
                $ref: "#/components/schemas/SwitchReason"
              to:
                $ref: "#/components/schemas/ModelRef"
            required:
            - attempt
            - from
            - to
            - reason
            type: object
          type:
            enum:
            - agent.model_switched
            type: string
        required:
        - data
        - type
        type: object
      - description: A model call was settled, or left unconfirmed.
        properties:
          data:
            description: A model call was settled, or left unconfirmed.
            properties:
              call_id:
                $ref: "#/components/schemas/CallId"
              call_microcents:
                $ref: "#/components/schemas/Microcents"
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
                description: The task's total so far.
              model:
                type: string
              state:
                $ref: "#/components/schemas/CallState"
              usage:
                oneOf:
                - $ref: "#/components/schemas/Usage"
                - type: "null"
            required:
            - call_id
            - model
            - state
            - call_microcents
            - cost_microcents
            type: object
          type:
            enum:
            - cost.updated
            type: string
        required:
        - data
        - type
        type: object
      - description: An admin said what an unconfirmed call had cost.
        properties:
          data:
            description: An admin said what an unconfirmed call had cost.
            properties:
              call_id:
                $ref: "#/components/schemas/CallId"
              call_microcents:
                $ref: "#/components/schemas/Microcents"
              comment:
                type:
                - string
                - "null"
              unconfirmed_microcents:
                $ref: "#/components/schemas/Microcents"
            required:
            - call_id
            - unconfirmed_microcents
            - call_microcents
            type: object
          type:
            enum:
            - cost.settled
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          A task, a run or an agent's day has come to cost far more than that agent's or
          repository's usually do.
        properties:
          data:
            description: >-
              A task, a run or an agent's day has come to cost far more than that agent's or
              repository's usually do.
            properties:
              agent:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              repo:
                oneOf:
                - $ref: "#/components/schemas/RepoName"
                - type: "null"
              scope:
                $ref: "#/components/schemas/BudgetScope"
              spent_microcents:
                $ref: "#/components/schemas/Microcents"
              usual_microcents:
                $ref: "#/components/schemas/Microcents"
                description: The median.
            required:
            - scope
            - spent_microcents
            - usual_microcents
            type: object
          type:
            enum:
            - cost.unusual
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              limit_microcents:
                $ref: "#/components/schemas/Microcents"
              scope:
                $ref: "#/components/schemas/BudgetScope"
              spent_microcents:
                $ref: "#/components/schemas/Microcents"
            required:
            - limit_microcents
            - spent_microcents
            - scope
            type: object
          type:
            enum:
            - budget.paused
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          Sent once for each of 75, 90 and 100 percent of a limit. A call that does not
          fit counts as 100.
        properties:
          data:
            description: >-
              Sent once for each of 75, 90 and 100 percent of a limit. A call that does not
              fit counts as 100.
            properties:
              agent:
                oneOf:
                - $ref: "#/components/schemas/Name"
                  description: Whose day it is.
                - type: "null"
              limit_microcents:
                $ref: "#/components/schemas/Microcents"
              percent:
                format: int32
                minimum: 0
                type: integer
              scope:
                $ref: "#/components/schemas/BudgetScope"
              spent_microcents:
                $ref: "#/components/schemas/Microcents"
            required:
            - percent
            - limit_microcents
            - spent_microcents
            - scope
            type: object
          type:
            enum:
            - budget.warning
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              approval_id:
                $ref: "#/components/schemas/ApprovalId"
              approvers:
                items:
                  type: string
                type: array
              expires_at:
                format: date-time
                type:
                - string
                - "null"
              kind:
                $ref: "#/components/schemas/ApprovalKind"
              risk:
                $ref: "#/components/schemas/Risk"
              summary:
                type: string
            required:
            - approval_id
            - kind
            - risk
            - summary
            - approvers
            type: object
          type:
            enum:
            - approval.requested
            type: string
        required:
        - data
        - type
        type: object
      - description: Nobody decided in time, and the chain's next approvers are asked too.
        properties:
          data:
            description: Nobody decided in time, and the chain's next approvers are asked too.
            properties:
              approval_id:
                $ref: "#/components/schemas/ApprovalId"
              approvers:
                items:
                  type: string
                type: array
              expires_at:
                format: date-time
                type:
                - string
                - "null"
              risk:
                $ref: "#/components/schemas/Risk"
              summary:
                type: string
            required:
            - approval_id
            - risk
            - summary
            - approvers
            type: object
          type:
            enum:
            - approval.escalated
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              action:
                $ref: "#/components/schemas/Action"
              approval_id:
                $ref: "#/components/schemas/ApprovalId"
              comment:
                type:
                - string
                - "null"
              status:
                $ref: "#/components/schemas/ApprovalStatus"
              summary:
                type: string
            required:
            - approval_id
            - status
            - action
            type: object
          type:
            enum:
            - approval.decided
            type: string
        required:
        - data
        - type
        type: object
      - description: A ticket arrived, or its text changed.
        properties:
          data:
            description: A ticket arrived, or its text changed.
            properties:
              repo:
                $ref: "#/components/schemas/RepoName"
              source:
                type:
                - string
                - "null"
              ticket_id:
                type: string
              url:
                type:
                - string
                - "null"
            required:
            - repo
            - ticket_id
            type: object
          type:
            enum:
            - loop.source
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              acceptance_criteria:
                items:
                  type: string
                type: array
              dangerous_areas:
                items:
                  $ref: "#/components/schemas/Name"
                type: array
              human_gates:
                items:
                  $ref: "#/components/schemas/Gate"
                type: array
              risk:
                $ref: "#/components/schemas/Risk"
              spec_level:
                $ref: "#/components/schemas/SpecLevel"
            required:
            - spec_level
            - risk
            - acceptance_criteria
            - human_gates
            - dangerous_areas
            type: object
          type:
            enum:
            - loop.spec
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              agent_profile:
                $ref: "#/components/schemas/Name"
              executor:
                type: string
            required:
            - executor
            - agent_profile
            type: object
          type:
            enum:
            - loop.executor
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              from:
                $ref: "#/components/schemas/RunStatus"
              to:
                $ref: "#/components/schemas/RunStatus"
            required:
            - from
            - to
            type: object
          type:
            enum:
            - loop.status_changed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              verification:
                $ref: "#/components/schemas/Verification"
            required:
            - verification
            type: object
          type:
            enum:
            - loop.verified
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              accepted:
                type: boolean
              review:
                $ref: "#/components/schemas/Review"
            required:
            - review
            - accepted
            type: object
          type:
            enum:
            - loop.reviewed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              branch:
                type: string
              commit:
                type: string
            required:
            - branch
            - commit
            type: object
          type:
            enum:
            - loop.published
            type: string
        required:
        - data
        - type
        type: object
      - description: It was opened, or its proof was brought up to date.
        properties:
          data:
            description: It was opened, or its proof was brought up to date.
            properties:
              pull_request:
                $ref: "#/components/schemas/PullRequest"
            required:
            - pull_request
            type: object
          type:
            enum:
            - loop.pull_request
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          The developer's replies to comments on the pull request are about to be posted.
          Long text is abridged.
        properties:
          data:
            description: >-
              The developer's replies to comments on the pull request are about to be posted.
              Long text is abridged.
            properties:
              replies:
                items:
                  $ref: "#/components/schemas/Reply"
                type: array
            required:
            - replies
            type: object
          type:
            enum:
            - loop.replied
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              reason:
                type: string
              round:
                format: int32
                minimum: 0
                type: integer
            required:
            - round
            - reason
            type: object
          type:
            enum:
            - loop.repair
            type: string
        required:
        - data
        - type
        type: object
      - description: "`by_server` is false when the forge was first to say so."
        properties:
          data:
            description: "`by_server` is false when the forge was first to say so."
            properties:
              by_server:
                type: boolean
              pull_request:
                $ref: "#/components/schemas/PullRequest"
            required:
            - pull_request
            - by_server
            type: object
          type:
            enum:
            - loop.merged
            type: string
        required:
        - data
        - type
        type: object
      - description: The server merges nothing more in that repository until a person says so.
        properties:
          data:
            description: The server merges nothing more in that repository until a person says so.
            properties:
              breakage:
                $ref: "#/components/schemas/Breakage"
            required:
            - breakage
            type: object
          type:
            enum:
            - loop.broke_branch
            type: string
        required:
        - data
        - type
        type: object
      - description: A webhook arrived, or a poll found something.
        properties:
          data:
            description: A webhook arrived, or a poll found something.
            properties:
              event:
                type: string
              outcome:
                $ref: "#/components/schemas/ReceptionOutcome"
              reason:
                type: string
              source:
                $ref: "#/components/schemas/Name"
              ticket_id:
                type:
                - string
                - "null"
            required:
            - source
            - event
            - outcome
            - reason
            type: object
          type:
            enum:
            - source.delivery
            type: string
        required:
        - data
        - type
        type: object
      - description: A workflow run has begun, or is being retried.
        properties:
          data:
            description: A workflow run has begun, or is being retried.
            properties:
              is_retry:
                type: boolean
              version:
                format: int32
                minimum: 0
                type: integer
              workflow:
                $ref: "#/components/schemas/Name"
            required:
            - workflow
            - version
            - is_retry
            type: object
          type:
            enum:
            - run.started
            type: string
        required:
        - data
        - type
        type: object
      - description: A gate has begun to wait. These are all that do.
        properties:
          data:
            description: A gate has begun to wait. These are all that do.
            properties:
              gates:
                items:
                  $ref: "#/components/schemas/WaitingGate"
                type: array
            required:
            - gates
            type: object
          type:
            enum:
            - run.paused
            type: string
        required:
        - data
        - type
        type: object
      - description: "`outputs` is null if it is longer than one node's may be. The run has it whole."
        properties:
          data:
            description: "`outputs` is null if it is longer than one node's may be. The run has it whole."
            properties:
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
              outputs: {}
            required:
            - cost_microcents
            type: object
          type:
            enum:
            - run.completed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
              error:
                $ref: "#/components/schemas/Failure"
            required:
            - error
            - cost_microcents
            type: object
          type:
            enum:
            - run.failed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
            required:
            - cost_microcents
            type: object
          type:
            enum:
            - run.cancelled
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              node_id:
                type: string
            required:
            - node_id
            - attempt
            type: object
          type:
            enum:
            - node.started
            type: string
        required:
        - data
        - type
        type: object
      - description: A long output is abridged, as text.
        properties:
          data:
            description: A long output is abridged, as text.
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
              node_id:
                type: string
              output: {}
            required:
            - node_id
            - attempt
            - output
            - cost_microcents
            type: object
          type:
            enum:
            - node.completed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              error:
                $ref: "#/components/schemas/Failure"
              node_id:
                type: string
            required:
            - node_id
            - attempt
            - error
            type: object
          type:
            enum:
            - node.failed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              node_id:
                type: string
            required:
            - node_id
            - attempt
            type: object
          type:
            enum:
            - node.cancelled
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              node_id:
                type: string
            required:
            - node_id
            - attempt
            type: object
          type:
            enum:
            - node.skipped
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              schedule:
                type: string
              slot:
                format: date-time
                type: string
            required:
            - schedule
            - slot
            type: object
          type:
            enum:
            - schedule.fired
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              reason:
                type: string
              schedule:
                type: string
              slot:
                format: date-time
                type: string
            required:
            - schedule
            - slot
            - reason
            type: object
          type:
            enum:
            - schedule.skipped
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              paused:
                type: boolean
              schedule:
                type: string
            required:
            - schedule
            - paused
            type: object
          type:
            enum:
            - schedule.paused
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              agent:
                $ref: "#/components/schemas/Name"
              repo:
                oneOf:
                - $ref: "#/components/schemas/RepoName"
                - type: "null"
            required:
            - agent
            type: object
          type:
            enum:
            - session.started
            type: string
        required:
        - data
        - type
        type: object
      - description: Turns count from 1. Long text is abridged.
        properties:
          data:
            description: Turns count from 1. Long text is abridged.
            properties:
              text:
                type: string
              turn:
                minimum: 0
                type: integer
            required:
            - turn
            - text
            type: object
          type:
            enum:
            - session.turn_started
            type: string
        required:
        - data
        - type
        type: object
      - description: Every turn ends with this, also one that failed or was cancelled.
        properties:
          data:
            description: Every turn ends with this, also one that failed or was cancelled.
            properties:
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
              error:
                oneOf:
                - $ref: "#/components/schemas/Failure"
                - type: "null"
              input_tokens:
                format: int64
                minimum: 0
                type: integer
              output_tokens:
                format: int64
                minimum: 0
                type: integer
              status:
                $ref: "#/components/schemas/Status"
              turn:
                minimum: 0
                type: integer
            required:
            - turn
            - status
            - input_tokens
            - output_tokens
            - cost_microcents
            type: object
          type:
            enum:
            - session.turn_completed
            type: string
        required:
        - data
        - type
        type: object
      - description: Its live turn was cancelled. The session can take another.
        properties:
          data:
            description: Its live turn was cancelled. The session can take another.
            properties:
              turn:
                minimum: 0
                type: integer
            required:
            - turn
            type: object
          type:
            enum:
            - session.cancelled
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              workflow:
                $ref: "#/components/schemas/Name"
            required:
            - workflow
            type: object
          type:
            enum:
            - session.exported
            type: string
        required:
        - data
        - type
        type: object
      - description: An outside agent has been started, or started again.
        properties:
          data:
            description: An outside agent has been started, or started again.
            properties:
              attempt:
                format: int32
                minimum: 0
                type: integer
              executor:
                $ref: "#/components/schemas/Name"
            required:
            - attempt
            - executor
            type: object
          type:
            enum:
            - agent.executor_started
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          A version of the bank is now the agent's harness, by an approved promotion or
          by a rollback.
        properties:
          data:
            description: >-
              A version of the bank is now the agent's harness, by an approved promotion or
              by a rollback.
            properties:
              agent:
                $ref: "#/components/schemas/Name"
              from:
                format: int32
                minimum: 0
                type: integer
              to:
                format: int32
                minimum: 0
                type: integer
            required:
            - agent
            - from
            - to
            type: object
          type:
            enum:
            - bank.harness_changed
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              reason:
                type:
                - string
                - "null"
              scope:
                $ref: "#/components/schemas/StopScope"
            required:
            - scope
            type: object
          type:
            enum:
            - stop.engaged
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              scope:
                $ref: "#/components/schemas/StopScope"
            required:
            - scope
            type: object
          type:
            enum:
            - stop.released
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              version:
                format: int32
                minimum: 0
                type: integer
            required:
            - version
            type: object
          type:
            enum:
            - tenant.updated
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              changes:
                items:
                  $ref: "#/components/schemas/Difference"
                type: array
              settings:
                $ref: "#/components/schemas/Settings"
              version:
                format: int32
                minimum: 0
                type: integer
            required:
            - version
            - settings
            type: object
          type:
            enum:
            - settings.updated
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              key_id:
                $ref: "#/components/schemas/KeyId"
              name:
                type: string
              role:
                $ref: "#/components/schemas/Role"
            required:
            - key_id
            - name
            - role
            type: object
          type:
            enum:
            - key.created
            type: string
        required:
        - data
        - type
        type: object
      - description: The operator has made the key of its own workers, or replaced it.
        properties:
          data:
            description: The operator has made the key of its own workers, or replaced it.
            type: object
          type:
            enum:
            - tenant.worker_key_issued
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              key_id:
                $ref: "#/components/schemas/KeyId"
              name:
                type: string
            required:
            - key_id
            - name
            type: object
          type:
            enum:
            - key.revoked
            type: string
        required:
        - data
        - type
        type: object
      - description: >-
          Someone has signed out or, with `all`, an admin has withdrawn all of a user's
          tokens.
        properties:
          data:
            description: >-
              Someone has signed out or, with `all`, an admin has withdrawn all of a user's
              tokens.
            properties:
              all:
                type: boolean
              holder:
                type: string
            required:
            - holder
            - all
            type: object
          type:
            enum:
            - token.revoked
            type: string
        required:
        - data
        - type
        type: object
      - description: "`kind` is `agent`, `case`, `goal`, `mcp_server`, `policy`, `provider`, `repo`, `schedule`, `secret`, `source`, `squad`, `webhook` or `workflow`."
        properties:
          data:
            description: "`kind` is `agent`, `case`, `goal`, `mcp_server`, `policy`, `provider`, `repo`, `schedule`, `secret`, `source`, `squad`, `webhook` or `workflow`."
            properties:
              changes:
                items:
                  $ref: "#/components/schemas/Difference"
                type: array
              kind:
                type: string
              name:
                type: string
              version:
                format: int32
                minimum: 0
                type: integer
            required:
            - kind
            - name
            - version
            type: object
          type:
            enum:
            - definition.saved
            type: string
        required:
        - data
        - type
        type: object
      - properties:
          data:
            properties:
              kind:
                type: string
              name:
                type: string
            required:
            - kind
            - name
            type: object
          type:
            enum:
            - definition.deleted
            type: string
        required:
        - data
        - type
        type: object
    Harness:
      properties:
        compaction:
          $ref: "#/components/schemas/Compaction"
        knowledge:
          items:
            type: string
          type: array
        max_tool_rounds:
          format: int32
          minimum: 0
          type: integer
        recovery_hints:
          items:
            $ref: "#/components/schemas/RecoveryHint"
          type: array
        system_prompt:
          type: string
        tool_descriptions:
          additionalProperties:
            type: string
          propertyNames:
            enum:
            - read_file
            - list_directory
            - write_file
            - edit_file
            - search_files
            - run_command
            - git_status
            - git_diff
            - http_request
            - web_search
            - submit_review
            - web_fetch
            - list_tasks
            - get_task
            - list_events
            - create_task
            - update_task_status
            - add_task_comment
            - complete_task
            - fail_task
            - list_catalogue
            - dispatch_workflow
            - search_memory
            - save_memory
            - vault_get
            - vault_request
            - cron
            - list_issues
            - get_issue
            - label_issue
            - comment_on_issue
            - load_skill
            - set_plan
            - finish_step
            - ask_question
            - end_without_change
            - browser
            - start_run
            type: string
          type: object
      required:
      - system_prompt
      - knowledge
      - recovery_hints
      - tool_descriptions
      - max_tool_rounds
      - compaction
      type: object
    HarnessVersion:
      allOf:
      - $ref: "#/components/schemas/Version"
      - properties:
          best:
            description: For its pair of edited part and failure cause.
            type: boolean
        required:
        - best
        type: object
    Health:
      enum:
      - ok
      - warning
      - failed
      type: string
    History:
      description: Of the repository's latest runs that have ended, up to 100.
      properties:
        median_cost_microcents:
          $ref: "#/components/schemas/Microcents"
        merged:
          description: Null without a `forge`, which alone could tell.
          minimum: 0
          type:
          - integer
          - "null"
        most_cost_microcents:
          $ref: "#/components/schemas/Microcents"
        tickets:
          minimum: 0
          type: integer
      required:
      - tickets
      - median_cost_microcents
      - most_cost_microcents
      type: object
    HostName:
      description: A host name or an IP address, in the one spelling that a parsed URL gives it.
      type: string
    HostPattern:
      description: A host, or with a leading `*.` every host beneath a domain.
      type: string
    Hunks:
      description: The source's hunks, undone one at a time.
      properties:
        total:
          minimum: 0
          type: integer
        tried:
          description: Within the time limit.
          minimum: 0
          type: integer
        unnoticed:
          $ref: "#/components/schemas/Listed"
          description: As `path:line`. The tests pass without each of them.
      required:
      - total
      - tried
      - unnoticed
      type: object
    Identity:
      description: A host at which the tenant must be able to sign in.
      properties:
        reason:
          type: string
        site:
          $ref: "#/components/schemas/HostName"
      required:
      - site
      - reason
      type: object
    ImageId:
      description: What `POST /v1/images` answered with.
      type: string
    ImageView:
      properties:
        height:
          minimum: 0
          type: integer
        id:
          $ref: "#/components/schemas/ImageId"
        media_type:
          type: string
        width:
          minimum: 0
          type: integer
      required:
      - id
      - media_type
      - width
      - height
      type: object
    Improvement:
      description: An edit that has won, and the evidence.
      properties:
        cause:
          $ref: "#/components/schemas/FailureCode"
        edit:
          $ref: "#/components/schemas/Edit"
        round_id:
          $ref: "#/components/schemas/TaskId"
        scores:
          $ref: "#/components/schemas/Scores"
      required:
      - edit
      - cause
      - scores
      - round_id
      type: object
    InputFormat:
      enum:
      - email
      - uri
      - date
      - date-time
      - uuid
      - hostname
      - ipv4
      - ipv6
      type: string
    InputType:
      enum:
      - string
      - number
      - boolean
      - secret
      type: string
    Instance:
      description: >-
        The fields that a contestant may know of. Its patch, its tests and its hints
        have no place here.
      properties:
        base_commit:
          $ref: "#/components/schemas/GitRef"
        image:
          description: By default the one that SWE-bench publishes for it on Docker Hub.
          type:
          - string
          - "null"
        instance_id:
          type: string
        problem_statement:
          type: string
        repo:
          $ref: "#/components/schemas/RepoName"
          description: It must be registered under this name.
      required:
      - instance_id
      - repo
      - base_commit
      - problem_statement
      type: object
    Interval:
      description: From 0 to 1.
      properties:
        high:
          format: double
          type: number
        low:
          format: double
          type: number
      required:
      - low
      - high
      type: object
    Isolation:
      properties:
        max_concurrent_worktrees:
          default: 8
          maximum: 8
          minimum: 1
          type: integer
        on_conflict:
          $ref: "#/components/schemas/Resolver"
          default: human
          description: Who says how a conflict between subtasks is resolved.
        strategy:
          $ref: "#/components/schemas/IsolationStrategy"
          default: planner_worktrees
      type: object
    IsolationStrategy:
      description: >-
        Every subtask has a worktree. The strategies differ in what it claims until it
        is merged.
      enum:
      - planner_worktrees
      - file_locking
      - sequential
      type: string
    JsonSchema:
      description: A JSON Schema. A `$ref` may only point inside it.
      type: object
    KeyId:
      format: uuid
      type: string
    KeyView:
      properties:
        created_at:
          format: date-time
          type: string
        id:
          $ref: "#/components/schemas/KeyId"
        key:
          description: Shown once, when it is made.
          type:
          - string
          - "null"
        name:
          type: string
        role:
          $ref: "#/components/schemas/Role"
      required:
      - id
      - name
      - role
      - created_at
      type: object
    Level:
      enum:
      - junior
      - mid
      - senior
      - lead
      type: string
    LinkCode:
      properties:
        code:
          type: string
      required:
      - code
      type: object
    Listed:
      description: The start of a list, and the length of the whole.
      properties:
        names:
          items:
            type: string
          type: array
        total:
          minimum: 0
          type: integer
      required:
      - total
      - names
      type: object
    LoopEngineering:
      properties:
        allowed_repos:
          default: []
          description: Empty permits nothing.
          items:
            $ref: "#/components/schemas/RepoName"
          type: array
        dangerous_areas:
          $ref: "#/components/schemas/DangerousAreas"
          default:
            ansible:
              labels:
              - ansible
              paths:
              - ansible
              - ansible.cfg
              - playbooks
              - playbook*.yml
              - playbook*.yaml
            auth:
              labels:
              - auth
              - authentication
              - authorization
              paths:
              - auth
              - auth.*
              - auth_*
              - "*_auth.*"
              - authn
              - authz
              - authentication*
              - authorization*
              - oauth*
            billing:
              labels:
              - billing
              - payments
              paths:
              - billing*
              - payment*
            data-deletion:
              labels:
              - data-deletion
              paths:
              - "*deletion*"
              - "*erasure*"
              - purge*
            deploy:
              labels:
              - deploy
              - deployment
              paths:
              - deploy
              - deploy.*
              - deployment*
              - dockerfile*
              - docker-compose*
              - .github/workflows
              - .gitea/workflows
              - .gitlab-ci.yml
              - jenkinsfile
            kubernetes:
              labels:
              - kubernetes
              - k8s
              paths:
              - k8s
              - kubernetes
              - helm
              - chart.yaml
              - kustomization.*
            migrations:
              labels:
              - migration
              - migrations
              paths:
              - migrations
              - migrate
              - alembic
            privacy:
              labels:
              - privacy
              - gdpr
              paths:
              - privacy*
              - gdpr*
              - pii
            secrets:
              labels:
              - secrets
              paths:
              - secrets
              - secrets.*
              - credentials
              - credentials.*
              - .env
              - .env.*
              - "*.pem"
              - "*.key"
            terraform:
              labels:
              - terraform
              paths:
              - terraform
              - "*.tf"
              - "*.tfvars"
        enabled:
          default: false
          type: boolean
        executor:
          default: internal
          description: "Who develops: `internal`, or one that the operator has defined."
          type: string
        human_gates:
          default:
          - before-dev
          description: Any of `spec`, `before-dev`, `plan`, `before-pr` and `before-merge`.
          items:
            type: string
          type: array
        merge_policy:
          $ref: "#/components/schemas/MergePolicy"
          default:
            allowed_paths: null
            max_files: 20
            max_lines: 500
            max_per_day: 10
            method: merge
            require_ci: true
            require_proof: false
        question_timeout_seconds:
          default: 86400
          description: >-
            How long `ask_question` waits before its agent goes on with an assumption. With
            0, nobody is asked.
          format: int32
          minimum: 0
          type: integer
        triage_agent:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: >-
              Reads each ticket first. It may raise the risk, and drafts a spec that is
              missing.
          - type: "null"
        workspace_isolation:
          $ref: "#/components/schemas/Isolation"
          default:
            max_concurrent_worktrees: 8
            on_conflict: human
            strategy: planner_worktrees
      type: object
    LoopType:
      enum:
      - react
      - plan_execute
      - hybrid
      type: string
    Manifest:
      description: Each section maps names to what their own `PUT` takes.
      properties:
        agents:
          type:
          - object
          - "null"
        cases:
          type:
          - object
          - "null"
        goals:
          type:
          - object
          - "null"
        mcp_servers:
          type:
          - object
          - "null"
        policies:
          type:
          - object
          - "null"
        providers:
          type:
          - object
          - "null"
        repos:
          type:
          - object
          - "null"
        settings:
          description: A merge patch.
          type:
          - object
          - "null"
        sources:
          type:
          - object
          - "null"
        webhooks:
          type:
          - object
          - "null"
      type: object
    MaxTokensField:
      enum:
      - max_tokens
      - max_completion_tokens
      type: string
    McpEndpoint:
      description: "How to reach it: by `url` or by `command`."
      properties:
        command:
          description: >-
            A shell line that speaks MCP on its standard streams. It runs in the task's
            sandbox.
          type:
          - string
          - "null"
        headers:
          additionalProperties:
            $ref: "#/components/schemas/SecretName"
          description: "For `url`: each header, and the stored secret that holds its whole value. The secret must list the host."
          propertyNames:
            type: string
          type: object
        url:
          description: Of a server that speaks streamable HTTP.
          type:
          - string
          - "null"
      type: object
    McpServerView:
      allOf:
      - $ref: "#/components/schemas/McpEndpoint"
      - properties:
          id:
            type: string
          tools:
            items:
              $ref: "#/components/schemas/McpTool"
            type: array
        required:
        - id
        - tools
        type: object
    McpTool:
      properties:
        description:
          type: string
        input_schema:
          $ref: "#/components/schemas/JsonSchema"
        name:
          description: "What an agent is granted and a model calls: `mcp__SERVER__TOOL`."
          type: string
        read_only:
          description: >-
            By the server's word. It lowers an approval's risk, and lets nothing run
            unasked.
          type: boolean
        remote_name:
          description: What the server calls it.
          type: string
      required:
      - name
      - remote_name
      - description
      - input_schema
      - read_only
      type: object
    Me:
      properties:
        actor:
          $ref: "#/components/schemas/Actor"
        as_of_seq:
          description: The feed's latest position.
          format: int64
          minimum: 0
          type: integer
        expires_at:
          description: Null for a key.
          format: date-time
          type:
          - string
          - "null"
        role:
          $ref: "#/components/schemas/Role"
        tenant:
          $ref: "#/components/schemas/Name"
      required:
      - tenant
      - actor
      - role
      - as_of_seq
      type: object
    MemoryRules:
      properties:
        cron:
          default: 0 3 * * SUN
          description: When the notes that agents wrote are consolidated.
          type: string
        stale_after_days:
          default: 180
          description: A note that nobody has saved for so long is archived.
          format: int32
          minimum: 0
          type: integer
        timezone:
          default: UTC
          type: string
      type: object
    Merge:
      allOf:
      - $ref: "#/components/schemas/Evidence"
      - properties:
          pull_request:
            $ref: "#/components/schemas/PullRequest"
        required:
        - pull_request
        type: object
      description: A pull request is merged, if its head is still that commit.
    MergeMethod:
      enum:
      - merge
      - squash
      - rebase
      type: string
    MergePolicy:
      description: It binds every merge that the server makes, approved or not.
      properties:
        allowed_paths:
          default: null
          description: Patterns as in `.gitignore`. By default, every file.
          items:
            type: string
          type:
          - array
          - "null"
        max_files:
          default: 20
          minimum: 0
          type: integer
        max_lines:
          default: 500
          description: Added and removed.
          format: int64
          minimum: 0
          type: integer
        max_per_day:
          default: 10
          description: For the tenant, in a UTC day.
          format: int32
          minimum: 0
          type: integer
        method:
          $ref: "#/components/schemas/MergeMethod"
          default: merge
        require_ci:
          default: true
          description: When false, a commit on which no check reports may be merged.
          type: boolean
        require_proof:
          default: false
          description: When true, a commit whose verdict is not `proven` is never merged unasked.
          type: boolean
      type: object
    MessageView:
      allOf:
      - oneOf:
        - properties:
            role:
              enum:
              - system
              type: string
          required:
          - role
          type: object
        - properties:
            role:
              enum:
              - user
              type: string
          required:
          - role
          type: object
        - properties:
            model:
              type: string
            provider:
              $ref: "#/components/schemas/Name"
            role:
              enum:
              - assistant
              type: string
            stop:
              $ref: "#/components/schemas/Stop"
            tool_calls:
              items:
                $ref: "#/components/schemas/ToolCallView"
              type: array
            usage:
              oneOf:
              - $ref: "#/components/schemas/Usage"
              - type: "null"
          required:
          - provider
          - model
          - tool_calls
          - stop
          - role
          type: object
        - properties:
            call:
              $ref: "#/components/schemas/CallName"
            outcome:
              $ref: "#/components/schemas/ToolOutcome"
            role:
              enum:
              - tool
              type: string
            tool:
              type: string
          required:
          - call
          - tool
          - outcome
          - role
          type: object
        - description: >-
            From here on it was sent in place of the messages before the position `before`,
            the prompt and the brief aside.
          properties:
            before:
              format: int32
              minimum: 0
              type: integer
            model:
              type: string
            provider:
              $ref: "#/components/schemas/Name"
            role:
              enum:
              - summary
              type: string
            usage:
              oneOf:
              - $ref: "#/components/schemas/Usage"
              - type: "null"
          required:
          - before
          - provider
          - model
          - role
          type: object
      - properties:
          call_id:
            oneOf:
            - $ref: "#/components/schemas/CallId"
              description: If a model wrote it, the call in the ledger and in `agent.token` frames.
            - type: "null"
          content:
            type: string
          cost_microcents:
            oneOf:
            - $ref: "#/components/schemas/Microcents"
              description: Of that call, once it is settled.
            - type: "null"
          created_at:
            format: date-time
            type: string
          images:
            items:
              $ref: "#/components/schemas/ImageId"
            type: array
          position:
            format: int32
            minimum: 0
            type: integer
          task_id:
            $ref: "#/components/schemas/TaskId"
            description: In a session, the turn.
        required:
        - position
        - task_id
        - content
        - images
        - created_at
        type: object
    Microcents:
      description: 1e-8 US dollars.
      format: int64
      type: integer
    ModelConfig:
      properties:
        base_model:
          description: The model behind a deployment's name, whose price and abilities it has.
          type:
          - string
          - "null"
        cache_write_usd_per_mtok:
          oneOf:
          - $ref: "#/components/schemas/Usd"
          - type: "null"
        cached_input_usd_per_mtok:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: By default the input price, like the next.
          - type: "null"
        context_tokens:
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        input_usd_per_mtok:
          oneOf:
          - $ref: "#/components/schemas/Usd"
          - type: "null"
        output_usd_per_mtok:
          oneOf:
          - $ref: "#/components/schemas/Usd"
          - type: "null"
        sees_images:
          description: >-
            False for one that cannot see, behind a server that would drop images without a
            word.
          type:
          - boolean
          - "null"
      type: object
    ModelRef:
      properties:
        model:
          type: string
        provider:
          $ref: "#/components/schemas/Name"
      required:
      - provider
      - model
      type: object
    Money:
      properties:
        budget_microcents:
          oneOf:
          - $ref: "#/components/schemas/Microcents"
          - type: "null"
        cost_microcents:
          $ref: "#/components/schemas/Microcents"
        held_microcents:
          $ref: "#/components/schemas/Microcents"
          description: The worst-case price of calls in flight.
        unconfirmed_microcents:
          $ref: "#/components/schemas/Microcents"
          description: >-
            The worst-case price of calls that were cut off or gave no usage. It counts
            against the budget.
      required:
      - cost_microcents
      - unconfirmed_microcents
      - held_microcents
      type: object
    Name:
      description: A kebab-case id.
      type: string
    NewBacktest:
      properties:
        budget_usd:
          $ref: "#/components/schemas/Usd"
          description: For all its runs together. Each also keeps to the tenant's `per_task_limit`.
        executors:
          description: Each is a contestant that develops.
          items:
            $ref: "#/components/schemas/Name"
          type: array
        instances:
          description: Of SWE-bench, in place of `repo` and `last`.
          items:
            $ref: "#/components/schemas/Instance"
          type: array
        last:
          description: How many of its latest changes that came with tests are tried as cases.
          maximum: 50
          minimum: 1
          type:
          - integer
          - "null"
        models:
          description: >-
            Each is a contestant that plans, develops and reviews. With no contestant at
            all, the agents run as they are.
          items:
            $ref: "#/components/schemas/ModelRef"
          type: array
        repo:
          oneOf:
          - $ref: "#/components/schemas/RepoName"
          - type: "null"
      required:
      - budget_usd
      type: object
    NewCase:
      description: A whole case, or `from_task` with any of a case's fields.
      oneOf:
      - $ref: "#/components/schemas/Case"
      - properties:
          check:
            items:
              type: string
            type:
            - array
            - "null"
          from_task:
            $ref: "#/components/schemas/TaskId"
          held_out:
            type:
            - boolean
            - "null"
        required:
        - from_task
        type: object
    NewComment:
      properties:
        body:
          type: string
        images:
          description: That the agent is shown with it.
          items:
            $ref: "#/components/schemas/ImageId"
          type: array
      required:
      - body
      type: object
    NewDispatch:
      properties:
        budget_usd:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: By default the tenant's `per_task_limit`.
          - type: "null"
        inputs:
          type: object
        metadata:
          type: object
        notify_channel:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: A webhook that is told when it ends or needs a person.
          - type: "null"
        priority:
          $ref: "#/components/schemas/Priority"
          default: medium
        reviewers:
          default: []
          description: Agents that must all find that the outcome was reached.
          items:
            $ref: "#/components/schemas/Name"
          type: array
      type: object
    NewFork:
      properties:
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: By default the tenant's `per_task_limit`.
          - type: "null"
        hint:
          description: A comment that the agent reads first.
          type:
          - string
          - "null"
        model:
          oneOf:
          - $ref: "#/components/schemas/ModelRef"
            description: By default the original's.
          - type: "null"
        step:
          description: >-
            How many of the model's replies to keep, each with its calls' results. 0 starts
            again from the brief.
          format: int32
          minimum: 0
          type: integer
      required:
      - step
      type: object
    NewHandover:
      properties:
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
          - type: "null"
        number:
          description: Of the pull request, whose author must have triage rights.
          format: int32
          minimum: 0
          type: integer
        only:
          oneOf:
          - $ref: "#/components/schemas/Only"
            description: By default, its CI, its review and its conflicts are all seen to.
          - type: "null"
        repo:
          $ref: "#/components/schemas/RepoName"
      required:
      - repo
      - number
      type: object
    NewKey:
      properties:
        name:
          type: string
        role:
          $ref: "#/components/schemas/Role"
      required:
      - name
      - role
      type: object
    NewRound:
      properties:
        budget_usd:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: For all its trials together. By default the tenant's `per_task_limit`.
          - type: "null"
        max_candidates:
          default: null
          description: From 1 to 3, and 2 by default. The more there are, the more each must win by.
          maximum: 3
          minimum: 1
          type:
          - integer
          - "null"
      type: object
    NewRun:
      properties:
        acceptance_criteria:
          description: By default, those of the spec.
          items:
            type: string
          type: array
        agent_profile:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: The agent that develops. By default, `developer`.
          - type: "null"
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
          - type: "null"
        executor:
          description: "Who develops: `internal`, or one that the operator has defined. By default the tenant's."
          type:
          - string
          - "null"
        human_gates:
          description: "Added to the tenant's: `spec`, `before-dev`, `plan`, `before-pr`, `before-merge`."
          items:
            type: string
          type: array
        images:
          description: That the agents are shown with the ticket.
          items:
            $ref: "#/components/schemas/ImageId"
          type: array
        metadata:
          type: object
        repo:
          $ref: "#/components/schemas/RepoName"
        risk:
          oneOf:
          - $ref: "#/components/schemas/Risk"
            description: >-
              By default from the ticket's labels, like the next three, or else `low`. `high`
              waits at the gate `spec`.
          - type: "null"
        spec_level:
          oneOf:
          - $ref: "#/components/schemas/SpecLevel"
          - type: "null"
        ticket:
          $ref: "#/components/schemas/Ticket"
        unattended:
          description: Nobody can answer questions, so the agents go on with their assumptions.
          type: boolean
      required:
      - repo
      - ticket
      type: object
    NewSecret:
      properties:
        hosts:
          description: If given, it is sent to no other host. `http_request` sends it only to these.
          items:
            $ref: "#/components/schemas/HostName"
          type: array
        plain:
          description: >-
            True for a setting that is no secret, such as a domain name. Agents read it
            with `vault_get`.
          type: boolean
        value:
          type: string
      required:
      - value
      type: object
    NewSession:
      properties:
        agent:
          $ref: "#/components/schemas/Name"
          description: The session keeps its prompt, its model and its fallback chain as they are now.
        autonomy:
          oneOf:
          - $ref: "#/components/schemas/Autonomy"
            description: >-
              Counts only where it is stricter. From `supervised` on, each patch is shown as
              a diff before it is written.
          - type: "null"
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: For all its turns. By default the tenant's `per_task_limit`.
          - type: "null"
        git_ref:
          oneOf:
          - $ref: "#/components/schemas/GitRef"
            description: >-
              A branch, a tag or a whole commit id. By default, the repository's default
              branch.
          - type: "null"
        metadata:
          type: object
        repo:
          oneOf:
          - $ref: "#/components/schemas/RepoName"
            description: The workspace is a checkout of this repository.
          - type: "null"
        title:
          description: By default, the first line of the first turn.
          type:
          - string
          - "null"
      required:
      - agent
      type: object
    NewTask:
      properties:
        assigned_to:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: >-
              By default the one that `assignment` chooses, or else `assistant`. Null leaves
              the task `created`.
          - type: "null"
        assignment:
          oneOf:
          - $ref: "#/components/schemas/Strategy"
            description: By default the tenant's.
          - type: "null"
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: By default the tenant's `per_task_limit`.
          - type: "null"
        dependencies:
          description: It starts when these have completed, and is given their results.
          items:
            $ref: "#/components/schemas/TaskId"
          type: array
        description:
          type:
          - string
          - "null"
        executor:
          description: >-
            An outside agent that the operator has defined, to do the work in place of our
            own loop.
          type:
          - string
          - "null"
        images:
          description: That its agent is shown with the description.
          items:
            $ref: "#/components/schemas/ImageId"
          type: array
        input:
          description: Checked against the agent's `input_schema`.
        kind:
          $ref: "#/components/schemas/Purpose"
        max_retries:
          format: int32
          maximum: 10
          minimum: 0
          type:
          - integer
          - "null"
        metadata:
          type: object
        notify_channel:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: A webhook that is told when it ends or needs a person.
          - type: "null"
        output_schema:
          oneOf:
          - $ref: "#/components/schemas/JsonSchema"
            description: By default the agent's.
          - type: "null"
        parent_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
            description: >-
              A task that is not running. It waits for this one, pays for it, and cancels it
              with itself.
          - type: "null"
        priority:
          $ref: "#/components/schemas/Priority"
        repo:
          oneOf:
          - $ref: "#/components/schemas/RepoName"
            description: Its workspace is a checkout of this repository.
          - type: "null"
        requires:
          oneOf:
          - $ref: "#/components/schemas/Requirement"
            description: What an agent needs to be chosen for it.
          - type: "null"
        reviewers:
          description: Agents that must all approve its result.
          items:
            $ref: "#/components/schemas/Name"
          type: array
        timeout_seconds:
          description: >-
            Of work, not counting waits. By default the tenant's `task_defaults`, like the
            next.
          format: int32
          maximum: 604800
          minimum: 1
          type:
          - integer
          - "null"
        title:
          type: string
      required:
      - title
      type: object
    NewTenant:
      allOf:
      - $ref: "#/components/schemas/Terms"
      - properties:
          id:
            $ref: "#/components/schemas/Name"
        required:
        - id
        type: object
    NewToken:
      properties:
        role:
          $ref: "#/components/schemas/Role"
          description: At most the caller's own.
        ttl_seconds:
          format: int32
          maximum: 604800
          minimum: 1
          type: integer
      required:
      - role
      - ttl_seconds
      type: object
    NewTurn:
      properties:
        images:
          description: That the agent is shown with it.
          items:
            $ref: "#/components/schemas/ImageId"
          type: array
        text:
          type: string
      required:
      - text
      type: object
    NodeGate:
      description: A workflow run goes on past a `human_gate`.
      properties:
        assignee:
          type:
          - string
          - "null"
        gate:
          description: The node's id.
          type: string
        gate_type:
          $ref: "#/components/schemas/GateType"
        message:
          type: string
        on_reject:
          $ref: "#/components/schemas/OnReject"
        options:
          description: If there are any, the `payload` must be one of them.
          items:
            type: string
          type: array
        timeout_action:
          oneOf:
          - $ref: "#/components/schemas/TimeoutAction"
          - type: "null"
        timeout_ms:
          format: int64
          minimum: 0
          type:
          - integer
          - "null"
        workflow:
          $ref: "#/components/schemas/Name"
      required:
      - gate
      - workflow
      - message
      - gate_type
      - on_reject
      type: object
    NodeStatus:
      oneOf:
      - $ref: "#/components/schemas/Status"
      - enum:
        - skipped
        type: string
    NodeType:
      description: Auto-generated discriminant enum variants
      enum:
      - input
      - agent
      - human_gate
      - condition
      - transform
      - parallel
      - merge
      - output
      type: string
    NodeView:
      properties:
        cost_microcents:
          $ref: "#/components/schemas/Microcents"
        error:
          oneOf:
          - $ref: "#/components/schemas/Failure"
          - type: "null"
        output: {}
        status:
          $ref: "#/components/schemas/NodeStatus"
          description: One that has not begun is `created`, or `cancelled` once its run has ended.
        task_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
            description: From when it begins.
          - type: "null"
        unconfirmed_microcents:
          $ref: "#/components/schemas/Microcents"
        waiting_on:
          oneOf:
          - $ref: "#/components/schemas/Waiting"
          - type: "null"
      required:
      - status
      - cost_microcents
      - unconfirmed_microcents
      type: object
    Note:
      allOf:
      - $ref: "#/components/schemas/NoteName"
      - properties:
          author:
            $ref: "#/components/schemas/Actor"
          content:
            type: string
          saved_at:
            format: date-time
            type: string
          version:
            format: int32
            minimum: 0
            type: integer
        required:
        - version
        - content
        - author
        - saved_at
        type: object
    NoteContent:
      properties:
        content:
          type: string
      required:
      - content
      type: object
    NoteName:
      properties:
        key:
          type: string
        shelf:
          $ref: "#/components/schemas/Shelf"
      required:
      - shelf
      - key
      type: object
    ObjectId:
      description: The whole id of a git commit or tree.
      type: string
    OidcCode:
      properties:
        code:
          type: string
        code_verifier:
          type: string
      required:
      - code
      - code_verifier
      type: object
    OnExceed:
      description: What happens when a task's next model call does not fit its budget.
      enum:
      - pause_for_approval
      - fail
      - warn
      type: string
    OnReject:
      enum:
      - fail
      - continue
      type: string
    OnTimeout:
      enum:
      - deny
      - approve
      type: string
    Only:
      description: The one thing that is wanted for it. The proof comes with each.
      enum:
      - ci
      - review
      - proof
      type: string
    OutageRules:
      properties:
        max_wait_seconds:
          default: 3600
          description: How long a task waits for a provider, a forge, an origin or room on the disk.
          format: int32
          minimum: 0
          type: integer
      type: object
    OutputFrame:
      description: >-
        Whole lines of a repository's `setup` and `verify` commands, sent live with
        `output=true`. It has no `seq`, and is not stored.
      properties:
        at:
          format: date-time
          type: string
        data:
          properties:
            attempt:
              format: int32
              minimum: 0
              type: integer
            text:
              type: string
          required:
          - attempt
          - text
          type: object
        run_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        task_id:
          $ref: "#/components/schemas/TaskId"
        type:
          description: "`check.output`."
          type: string
      required:
      - type
      - at
      - task_id
      - data
      type: object
    Overview:
      properties:
        items:
          description: The latest first.
          items:
            $ref: "#/components/schemas/Week"
          type: array
      required:
      - items
      type: object
    Page_AgentView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Agent"
            - properties:
                id:
                  type: string
              required:
              - id
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_ApprovalView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              action:
                $ref: "#/components/schemas/Action"
              approvers:
                description: If there are any, only they and admins may decide.
                items:
                  type: string
                type: array
              choices:
                description: What the caller may decide now.
                items:
                  $ref: "#/components/schemas/Choice"
                type: array
              comment:
                type:
                - string
                - "null"
              created_at:
                format: date-time
                type: string
              decided_at:
                format: date-time
                type:
                - string
                - "null"
              decided_by:
                oneOf:
                - $ref: "#/components/schemas/Actor"
                - type: "null"
              expires_at:
                description: When `approval_timeout` next acts on it. Null if it waits.
                format: date-time
                type:
                - string
                - "null"
              history:
                oneOf:
                - $ref: "#/components/schemas/History"
                  description: At the gate `before-dev`, while it is pending.
                - type: "null"
              id:
                $ref: "#/components/schemas/ApprovalId"
              kind:
                $ref: "#/components/schemas/ApprovalKind"
              requested_by:
                $ref: "#/components/schemas/Actor"
                description: Who filed the task.
              risk:
                $ref: "#/components/schemas/Risk"
              run_id:
                oneOf:
                - $ref: "#/components/schemas/TaskId"
                - type: "null"
              status:
                $ref: "#/components/schemas/ApprovalStatus"
              summary:
                type: string
              task_id:
                $ref: "#/components/schemas/TaskId"
            required:
            - id
            - kind
            - status
            - task_id
            - risk
            - summary
            - action
            - requested_by
            - approvers
            - choices
            - created_at
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_CallView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            description: One request to a model.
            properties:
              agent:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              attempt:
                format: int32
                minimum: 0
                type: integer
              cost_microcents:
                $ref: "#/components/schemas/Microcents"
              created_at:
                format: date-time
                type: string
              id:
                $ref: "#/components/schemas/CallId"
              model:
                description: The model that was asked, and whose price counts.
                type: string
              provider:
                $ref: "#/components/schemas/Name"
              reported_model:
                description: The name that the reply gave, such as a dated version.
                type:
                - string
                - "null"
              state:
                $ref: "#/components/schemas/CallState"
              task_id:
                $ref: "#/components/schemas/TaskId"
              usage:
                oneOf:
                - $ref: "#/components/schemas/Usage"
                - type: "null"
              worst_case_microcents:
                $ref: "#/components/schemas/Microcents"
                description: It counts against the limits while the call is `held` or `unconfirmed`.
            required:
            - id
            - task_id
            - attempt
            - provider
            - model
            - state
            - worst_case_microcents
            - cost_microcents
            - created_at
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_CaseView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Case"
            - properties:
                id:
                  type: string
              required:
              - id
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_CatalogueEntry:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/SquadWorkflow"
            - properties:
                missing_secrets:
                  description: It cannot be dispatched until these are set.
                  items:
                    $ref: "#/components/schemas/SecretName"
                  type: array
                squad:
                  $ref: "#/components/schemas/Name"
              required:
              - squad
              - missing_secrets
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_ChangedFile:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              change:
                $ref: "#/components/schemas/Change"
              path:
                type: string
            required:
            - path
            - change
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_Comment:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              author:
                $ref: "#/components/schemas/Actor"
              body:
                type: string
              created_at:
                format: date-time
                type: string
              images:
                items:
                  $ref: "#/components/schemas/ImageId"
                type: array
              number:
                description: Counts from 1 on each task.
                format: int32
                minimum: 0
                type: integer
              task_id:
                $ref: "#/components/schemas/TaskId"
            required:
            - task_id
            - number
            - author
            - body
            - created_at
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_DeliveryView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            description: One event on its way to one webhook.
            properties:
              attempts:
                format: int32
                minimum: 0
                type: integer
              created_at:
                format: date-time
                type: string
              last_attempt:
                oneOf:
                - $ref: "#/components/schemas/DeliveryAttempt"
                - type: "null"
              next_attempt_at:
                format: date-time
                type:
                - string
                - "null"
              seq:
                format: int64
                minimum: 0
                type: integer
              status:
                $ref: "#/components/schemas/DeliveryStatus"
              type:
                type: string
            required:
            - seq
            - type
            - status
            - attempts
            - created_at
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_Event:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Happening"
            - properties:
                actor:
                  $ref: "#/components/schemas/Actor"
                at:
                  format: date-time
                  type: string
                run_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
                seq:
                  description: Starts at 1 for each tenant and has no gaps.
                  format: int64
                  minimum: 0
                  type: integer
                session_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
                task_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
              required:
              - seq
              - at
              - actor
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_ExecutorView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              can_ask:
                description: If not, its start is the approval under `supervised` and `locked`.
                type: boolean
              id:
                $ref: "#/components/schemas/Name"
              kind:
                $ref: "#/components/schemas/ExecutorKind"
            required:
            - id
            - kind
            - can_ask
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_GoalView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Goal"
            - properties:
                due:
                  description: Whether the schedule may take it at its next slot.
                  type: boolean
                id:
                  type: string
                last_run_at:
                  format: date-time
                  type:
                  - string
                  - "null"
                last_run_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
              required:
              - id
              - due
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_KeyView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              created_at:
                format: date-time
                type: string
              id:
                $ref: "#/components/schemas/KeyId"
              key:
                description: Shown once, when it is made.
                type:
                - string
                - "null"
              name:
                type: string
              role:
                $ref: "#/components/schemas/Role"
            required:
            - id
            - name
            - role
            - created_at
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_McpServerView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/McpEndpoint"
            - properties:
                id:
                  type: string
                tools:
                  items:
                    $ref: "#/components/schemas/McpTool"
                  type: array
              required:
              - id
              - tools
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_MessageView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - oneOf:
              - properties:
                  role:
                    enum:
                    - system
                    type: string
                required:
                - role
                type: object
              - properties:
                  role:
                    enum:
                    - user
                    type: string
                required:
                - role
                type: object
              - properties:
                  model:
                    type: string
                  provider:
                    $ref: "#/components/schemas/Name"
                  role:
                    enum:
                    - assistant
                    type: string
                  stop:
                    $ref: "#/components/schemas/Stop"
                  tool_calls:
                    items:
                      $ref: "#/components/schemas/ToolCallView"
                    type: array
                  usage:
                    oneOf:
                    - $ref: "#/components/schemas/Usage"
                    - type: "null"
                required:
                - provider
                - model
                - tool_calls
                - stop
                - role
                type: object
              - properties:
                  call:
                    $ref: "#/components/schemas/CallName"
                  outcome:
                    $ref: "#/components/schemas/ToolOutcome"
                  role:
                    enum:
                    - tool
                    type: string
                  tool:
                    type: string
                required:
                - call
                - tool
                - outcome
                - role
                type: object
              - description: >-
                  From here on it was sent in place of the messages before the position `before`,
                  the prompt and the brief aside.
                properties:
                  before:
                    format: int32
                    minimum: 0
                    type: integer
                  model:
                    type: string
                  provider:
                    $ref: "#/components/schemas/Name"
                  role:
                    enum:
                    - summary
                    type: string
                  usage:
                    oneOf:
                    - $ref: "#/components/schemas/Usage"
                    - type: "null"
                required:
                - before
                - provider
                - model
                - role
                type: object
            - properties:
                call_id:
                  oneOf:
                  - $ref: "#/components/schemas/CallId"
                    description: If a model wrote it, the call in the ledger and in `agent.token` frames.
                  - type: "null"
                content:
                  type: string
                cost_microcents:
                  oneOf:
                  - $ref: "#/components/schemas/Microcents"
                    description: Of that call, once it is settled.
                  - type: "null"
                created_at:
                  format: date-time
                  type: string
                images:
                  items:
                    $ref: "#/components/schemas/ImageId"
                  type: array
                position:
                  format: int32
                  minimum: 0
                  type: integer
                task_id:
                  $ref: "#/components/schemas/TaskId"
                  description: In a session, the turn.
              required:
              - position
              - task_id
              - content
              - images
              - created_at
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_Note:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/NoteName"
            - properties:
                author:
                  $ref: "#/components/schemas/Actor"
                content:
                  type: string
                saved_at:
                  format: date-time
                  type: string
                version:
                  format: int32
                  minimum: 0
                  type: integer
              required:
              - version
              - content
              - author
              - saved_at
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_PolicyView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/CorePolicy"
            - properties:
                id:
                  type: string
              required:
              - id
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_ProviderView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Provider"
            - properties:
                id:
                  type: string
              required:
              - id
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_RepoView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Repo"
            - properties:
                name:
                  description: "`owner/name`."
                  type: string
              required:
              - name
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_RunView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Money"
            - properties:
                acceptance_criteria:
                  items:
                    type: string
                  type: array
                account:
                  description: The developer's own word on its work, which nothing has checked.
                  type:
                  - string
                  - "null"
                agent_profile:
                  $ref: "#/components/schemas/Name"
                branch:
                  type: string
                ci:
                  oneOf:
                  - $ref: "#/components/schemas/Ci"
                    description: On the pull request's head, as last read.
                  - type: "null"
                commit:
                  oneOf:
                  - $ref: "#/components/schemas/ObjectId"
                    description: The latest commit that the server has checked.
                  - type: "null"
                created_at:
                  format: date-time
                  type: string
                dangerous_areas:
                  description: That the ticket or the plan touches.
                  items:
                    $ref: "#/components/schemas/Name"
                  type: array
                environment:
                  $ref: "#/components/schemas/Pinned"
                error:
                  oneOf:
                  - $ref: "#/components/schemas/Failure"
                  - type: "null"
                executor:
                  description: "Who develops: `internal`, or an outside agent."
                  type: string
                handed_over:
                  oneOf:
                  - $ref: "#/components/schemas/HandedOver"
                    description: Set if the ticket is a person's pull request.
                  - type: "null"
                human_gates:
                  items:
                    $ref: "#/components/schemas/Gate"
                  type: array
                id:
                  $ref: "#/components/schemas/TaskId"
                images:
                  items:
                    $ref: "#/components/schemas/ImageId"
                  type: array
                metadata:
                  type: object
                pull_request:
                  oneOf:
                  - $ref: "#/components/schemas/PullRequest"
                  - type: "null"
                repairs:
                  description: Of the pull request.
                  format: int32
                  minimum: 0
                  type: integer
                repo:
                  $ref: "#/components/schemas/RepoName"
                review:
                  oneOf:
                  - $ref: "#/components/schemas/Review"
                  - type: "null"
                risk:
                  $ref: "#/components/schemas/Risk"
                screenshots:
                  description: That the developer has chosen to go with its account.
                  items:
                    $ref: "#/components/schemas/Screenshot"
                  type: array
                source:
                  oneOf:
                  - $ref: "#/components/schemas/Name"
                    description: That started it.
                  - type: "null"
                spec_level:
                  $ref: "#/components/schemas/SpecLevel"
                status:
                  $ref: "#/components/schemas/RunStatus"
                ticket:
                  $ref: "#/components/schemas/Ticket"
                updated_at:
                  format: date-time
                  type: string
                verification:
                  oneOf:
                  - $ref: "#/components/schemas/Verification"
                  - type: "null"
                waiting_on:
                  oneOf:
                  - $ref: "#/components/schemas/Waiting"
                  - type: "null"
              required:
              - id
              - repo
              - ticket
              - images
              - acceptance_criteria
              - risk
              - spec_level
              - human_gates
              - dangerous_areas
              - agent_profile
              - executor
              - status
              - branch
              - repairs
              - environment
              - screenshots
              - metadata
              - created_at
              - updated_at
              type: object
            description: A loop run is also a task, with the same id.
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_ScheduleView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              agent:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              cron:
                description: Null for a heartbeat, like `timezone`.
                type:
                - string
                - "null"
              every_seconds:
                format: int32
                minimum: 0
                type:
                - integer
                - "null"
              id:
                type: string
              last_task_id:
                oneOf:
                - $ref: "#/components/schemas/TaskId"
                - type: "null"
              missing_identities:
                description: And until its squad has an identity at these.
                items:
                  $ref: "#/components/schemas/HostName"
                type: array
              missing_secrets:
                description: It is held until these are set.
                items:
                  $ref: "#/components/schemas/SecretName"
                type: array
              next_run_at:
                description: Null while it is paused or held.
                format: date-time
                type:
                - string
                - "null"
              paused:
                type: boolean
              squad:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              timezone:
                type:
                - string
                - "null"
              title:
                type: string
              type:
                $ref: "#/components/schemas/ScheduleType"
            required:
            - id
            - type
            - title
            - paused
            - missing_secrets
            - missing_identities
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_SecretView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            description: Its value is never shown.
            properties:
              hosts:
                items:
                  $ref: "#/components/schemas/HostName"
                type: array
              name:
                type: string
              plain:
                type: boolean
            required:
            - name
            - hosts
            - plain
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_SessionView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Money"
            - properties:
                agent:
                  oneOf:
                  - $ref: "#/components/schemas/Name"
                  - type: "null"
                autonomy:
                  oneOf:
                  - $ref: "#/components/schemas/Autonomy"
                  - type: "null"
                created_at:
                  format: date-time
                  type: string
                created_by:
                  $ref: "#/components/schemas/Actor"
                git_ref:
                  oneOf:
                  - $ref: "#/components/schemas/GitRef"
                  - type: "null"
                id:
                  $ref: "#/components/schemas/TaskId"
                input_tokens:
                  format: int64
                  minimum: 0
                  type: integer
                metadata:
                  type: object
                output_tokens:
                  format: int64
                  minimum: 0
                  type: integer
                repo:
                  oneOf:
                  - $ref: "#/components/schemas/RepoName"
                  - type: "null"
                status:
                  $ref: "#/components/schemas/SessionStatus"
                title:
                  type: string
                updated_at:
                  format: date-time
                  type: string
                waiting_on:
                  oneOf:
                  - $ref: "#/components/schemas/Waiting"
                    description: Of its live turn, if that needs a person.
                  - type: "null"
              required:
              - id
              - title
              - status
              - metadata
              - input_tokens
              - output_tokens
              - created_by
              - created_at
              - updated_at
              type: object
            description: A session is also a task, with the same id. Its turns are that task's children.
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_SourceDelivery:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Reception"
            - properties:
                delivery_id:
                  type:
                  - string
                  - "null"
                event:
                  description: In the system's own words, or `poll`.
                  type: string
                received_at:
                  format: date-time
                  type: string
                seq:
                  format: int64
                  minimum: 0
                  type: integer
                source:
                  $ref: "#/components/schemas/Name"
              required:
              - source
              - seq
              - event
              - received_at
              type: object
            description: A line of a source's log. It has the number of its event, and expires with it.
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_SourceView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Source"
            - properties:
                events:
                  description: To tick in the system's webhook form, in its own words.
                  items:
                    type: string
                  type: array
                id:
                  type: string
                token_scopes:
                  description: That the repository's token needs, or on Linear, Jira and Slack the source's.
                  items:
                    type: string
                  type: array
                webhook_path:
                  type: string
                webhook_url:
                  description: The path, under the server's `public_url`.
                  type: string
              required:
              - id
              - webhook_path
              - webhook_url
              - events
              - token_scopes
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_SpendView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            description: The fields up to `title` are null unless `group_by` asks for them.
            properties:
              agent:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              cached_input_tokens:
                format: int64
                minimum: 0
                type: integer
              calls:
                description: Settled and unconfirmed ones.
                format: int64
                minimum: 0
                type: integer
              day:
                format: date
                type:
                - string
                - "null"
              input_tokens:
                description: The cache included.
                format: int64
                minimum: 0
                type: integer
              model:
                type:
                - string
                - "null"
              output_tokens:
                format: int64
                minimum: 0
                type: integer
              provider:
                oneOf:
                - $ref: "#/components/schemas/Name"
                - type: "null"
              spent_microcents:
                $ref: "#/components/schemas/Microcents"
              task_id:
                oneOf:
                - $ref: "#/components/schemas/TaskId"
                - type: "null"
              title:
                type:
                - string
                - "null"
              unconfirmed_microcents:
                $ref: "#/components/schemas/Microcents"
            required:
            - calls
            - input_tokens
            - cached_input_tokens
            - output_tokens
            - spent_microcents
            - unconfirmed_microcents
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_SquadView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              agents:
                items:
                  $ref: "#/components/schemas/Name"
                type: array
              author:
                type: string
              description:
                type: string
              license:
                type:
                - string
                - "null"
              missing_identities:
                description: >-
                  Its schedules are held until the tenant has a secret for each host, or a
                  repository there with a token or key.
                items:
                  $ref: "#/components/schemas/Identity"
                type: array
              missing_secrets:
                description: What needs one of these is held until it is set.
                items:
                  $ref: "#/components/schemas/SecretName"
                type: array
                uniqueItems: true
              name:
                $ref: "#/components/schemas/Name"
              onboarding:
                description: Its `ONBOARD.md`.
                type: string
              page:
                description: Its `SQUAD.md`.
                type: string
              required_secrets:
                items:
                  $ref: "#/components/schemas/VaultEntry"
                type: array
              schedules:
                items:
                  $ref: "#/components/schemas/ScheduleView"
                type: array
              version:
                type: string
              warnings:
                items:
                  type: string
                type: array
              workflows:
                items:
                  $ref: "#/components/schemas/SquadWorkflow"
                type: array
            required:
            - name
            - version
            - description
            - author
            - agents
            - workflows
            - schedules
            - required_secrets
            - missing_secrets
            - missing_identities
            - warnings
            - page
            - onboarding
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_TaskView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Money"
            - properties:
                assigned_to:
                  oneOf:
                  - $ref: "#/components/schemas/Name"
                  - type: "null"
                created_at:
                  format: date-time
                  type: string
                created_by:
                  $ref: "#/components/schemas/Actor"
                delegated:
                  description: Whether its parent's agent filed it.
                  type: boolean
                dependencies:
                  items:
                    $ref: "#/components/schemas/TaskId"
                  type: array
                description:
                  type: string
                dispatch:
                  oneOf:
                  - $ref: "#/components/schemas/Dispatched"
                    description: The entry of the catalogue that it carries out.
                  - type: "null"
                error:
                  oneOf:
                  - $ref: "#/components/schemas/Failure"
                  - type: "null"
                executor:
                  oneOf:
                  - $ref: "#/components/schemas/Name"
                    description: The outside agent that does its work.
                  - type: "null"
                forked_from:
                  oneOf:
                  - $ref: "#/components/schemas/ForkedFrom"
                  - type: "null"
                id:
                  $ref: "#/components/schemas/TaskId"
                images:
                  items:
                    $ref: "#/components/schemas/ImageId"
                  type: array
                input: {}
                input_tokens:
                  description: The cache included.
                  format: int64
                  minimum: 0
                  type: integer
                kind:
                  $ref: "#/components/schemas/Purpose"
                max_retries:
                  format: int32
                  minimum: 0
                  type: integer
                metadata:
                  type: object
                node_id:
                  description: Of a workflow's node.
                  type:
                  - string
                  - "null"
                notify_channel:
                  oneOf:
                  - $ref: "#/components/schemas/Name"
                  - type: "null"
                output:
                  description: That text as checked JSON, when there is a schema.
                output_tokens:
                  description: Reasoning included.
                  format: int64
                  minimum: 0
                  type: integer
                parent_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
                paused:
                  description: True from a pause until it is lifted, also while a last step is finishing.
                  type: boolean
                plan:
                  description: Of an agent whose `loop_type` keeps one.
                  items:
                    $ref: "#/components/schemas/PlanStep"
                  type: array
                priority:
                  $ref: "#/components/schemas/Priority"
                repo:
                  oneOf:
                  - $ref: "#/components/schemas/RepoName"
                  - type: "null"
                result:
                  description: The agent's final text.
                  type:
                  - string
                  - "null"
                retries:
                  description: Times that it has been queued again after a failure.
                  format: int32
                  minimum: 0
                  type: integer
                reviewers:
                  items:
                    $ref: "#/components/schemas/Name"
                  type: array
                run_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
                session_id:
                  oneOf:
                  - $ref: "#/components/schemas/TaskId"
                  - type: "null"
                status:
                  $ref: "#/components/schemas/Status"
                timeout_seconds:
                  description: Of work, not counting waits.
                  format: int64
                  minimum: 0
                  type: integer
                title:
                  type: string
                turns:
                  description: The model's replies. Like the counts below, it includes the task's descendants.
                  format: int32
                  minimum: 0
                  type: integer
                type:
                  $ref: "#/components/schemas/TaskKind"
                updated_at:
                  format: date-time
                  type: string
                version:
                  description: Rises with each edit and change of status. It is the `ETag`.
                  format: int32
                  minimum: 0
                  type: integer
                waiting_on:
                  oneOf:
                  - $ref: "#/components/schemas/Waiting"
                  - type: "null"
              required:
              - id
              - type
              - kind
              - title
              - description
              - images
              - status
              - paused
              - created_by
              - priority
              - timeout_seconds
              - max_retries
              - retries
              - dependencies
              - delegated
              - reviewers
              - plan
              - metadata
              - turns
              - input_tokens
              - output_tokens
              - version
              - created_at
              - updated_at
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_TenantView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Terms"
            - properties:
                admin_key:
                  description: Only in the answer to its creation.
                  type:
                  - string
                  - "null"
                budget:
                  $ref: "#/components/schemas/BudgetView"
                created_at:
                  format: date-time
                  type: string
                id:
                  $ref: "#/components/schemas/Name"
              required:
              - id
              - budget
              - created_at
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_VersionView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              saved_at:
                format: date-time
                type: string
              saved_by:
                $ref: "#/components/schemas/Actor"
              version:
                description: Counts from 1, and rises when the file's text changes. It is the `ETag`.
                format: int32
                minimum: 0
                type: integer
            required:
            - version
            - saved_by
            - saved_at
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_WebhookView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Webhook"
            - properties:
                id:
                  type: string
              required:
              - id
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_WorkerView:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            properties:
              busy:
                $ref: "#/components/schemas/Capacity"
              capacity:
                $ref: "#/components/schemas/Capacity"
              labels:
                items:
                  $ref: "#/components/schemas/Name"
                type: array
                uniqueItems: true
              name:
                type: string
              remote:
                description: False for the leading server's own pool.
                type: boolean
              status:
                enum:
                - ready
                - draining
                - out_of_touch
                type: string
              tenant:
                oneOf:
                - $ref: "#/components/schemas/Name"
                  description: That it is reserved for.
                - type: "null"
            required:
            - name
            - remote
            - status
            - labels
            - capacity
            - busy
            type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_WorkflowRunSummary:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/Money"
            - properties:
                created_at:
                  format: date-time
                  type: string
                created_by:
                  $ref: "#/components/schemas/Actor"
                error:
                  oneOf:
                  - $ref: "#/components/schemas/Failure"
                  - type: "null"
                id:
                  $ref: "#/components/schemas/TaskId"
                metadata:
                  type: object
                status:
                  $ref: "#/components/schemas/Status"
                title:
                  type: string
                updated_at:
                  format: date-time
                  type: string
                version:
                  description: Of the workflow, as the run began with it.
                  format: int32
                  minimum: 0
                  type: integer
                waiting_on:
                  oneOf:
                  - $ref: "#/components/schemas/Waiting"
                  - type: "null"
                workflow:
                  $ref: "#/components/schemas/Name"
              required:
              - id
              - workflow
              - version
              - title
              - status
              - metadata
              - created_by
              - created_at
              - updated_at
              type: object
            description: A workflow run is also a task, with the same id.
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Page_WorkflowSummary:
      properties:
        as_of_seq:
          description: The feed position that the page reflects. Subscribe with it as `after`.
          format: int64
          minimum: 0
          type: integer
        items:
          items:
            allOf:
            - $ref: "#/components/schemas/VersionView"
            - properties:
                description:
                  type:
                  - string
                  - "null"
                id:
                  $ref: "#/components/schemas/Name"
                inputs:
                  items:
                    $ref: "#/components/schemas/WorkflowInput"
                  type: array
                name:
                  type:
                  - string
                  - "null"
                next_run_at:
                  description: Of a schedule.
                  format: date-time
                  type:
                  - string
                  - "null"
                tags:
                  items:
                    type: string
                  type: array
                trigger:
                  $ref: "#/components/schemas/Trigger"
                webhook_path:
                  description: Of a webhook trigger.
                  type:
                  - string
                  - "null"
              required:
              - id
              - tags
              - inputs
              - trigger
              type: object
          type: array
        next_cursor:
          type:
          - string
          - "null"
      required:
      - items
      - next_cursor
      - as_of_seq
      type: object
    Pairs:
      description: Cases on which both ran, by who passed.
      properties:
        both_failed:
          format: int32
          minimum: 0
          type: integer
        both_passed:
          format: int32
          minimum: 0
          type: integer
        losses:
          description: Only the parent, or the second contestant.
          format: int32
          minimum: 0
          type: integer
        wins:
          description: Only the candidate, or the first contestant.
          format: int32
          minimum: 0
          type: integer
      required:
      - wins
      - losses
      - both_passed
      - both_failed
      type: object
    PathPolicy:
      description: |-
        It binds the file and git tools, and a command that changes a file against it is undone.
        It does not limit what a command reads.
      properties:
        allow:
          default: null
          description: Patterns as in `.gitignore`. By default, every file.
          items:
            type: string
          type:
          - array
          - "null"
        also:
          default: []
          description: Further policies that a file must pass as well, as it must a delegator's.
          items:
            type: object
          type: array
        deny:
          default: null
          description: Beats `allow`.
          items:
            type: string
          type:
          - array
          - "null"
        max_file_bytes:
          default: null
          description: Of a file that is read or written.
          format: int64
          minimum: 0
          type:
          - integer
          - "null"
      type: object
    Permission:
      description: From the strictest to the loosest.
      enum:
      - deny
      - approval
      - allow
      type: string
    Person:
      description: Who a Slack user is here.
      properties:
        name:
          description: That of their key or their user, so that they count as one person.
          type: string
        role:
          $ref: "#/components/schemas/Role"
      required:
      - name
      - role
      type: object
    Pinned:
      description: What a piece of work has found out about its environment, and keeps to.
      properties:
        images:
          additionalProperties:
            type: string
          default: {}
          description: Each image's digest, by the name that it was given.
          propertyNames:
            type: string
          type: object
        not_honoured:
          default: []
          description: What `devcontainer.json` asks for and does not get.
          items:
            type: string
          type: array
      type: object
    PlanStep:
      properties:
        status:
          $ref: "#/components/schemas/StepStatus"
        text:
          type: string
      required:
      - text
      - status
      type: object
    PolicyView:
      allOf:
      - $ref: "#/components/schemas/CorePolicy"
      - properties:
          id:
            type: string
        required:
        - id
        type: object
    Preference:
      enum:
      - cheapest
      - fastest
      type: string
    Priority:
      description: From the first served to the last.
      enum:
      - critical
      - high
      - medium
      - low
      type: string
    Problem:
      description: An error, as RFC 9457 has it.
      properties:
        code:
          description: Stable, for programs.
          type: string
        detail:
          description: Names the field and the remedy.
          type: string
        faults:
          description: Of a file, each with its place.
          items:
            $ref: "#/components/schemas/FileFault"
          type: array
        field:
          description: The field at fault, dotted, where it is one. `detail` then starts with it.
          type:
          - string
          - "null"
        status:
          format: int32
          minimum: 0
          type: integer
        title:
          type: string
      required:
      - status
      - title
      - code
      - detail
      type: object
    Project:
      description: A single-select field of a GitHub Project.
      properties:
        field:
          type: string
        number:
          format: int32
          minimum: 0
          type: integer
        options:
          additionalProperties:
            type: string
          description: The option for a status, where it is not named like the status.
          propertyNames:
            description: The columns of a project board.
            enum:
            - inbox
            - triage
            - needs_spec
            - spec_review
            - ready_for_dev
            - claimed_by_agent
            - in_progress
            - human_review
            - pr_open
            - ci_review_repair
            - ready_to_merge
            - done
            - blocked
            - wont_do
            type: string
          type: object
        owner:
          description: The organisation or user.
          type: string
        start_column:
          description: Moving an issue's card to this option starts a run, as the label does.
          type:
          - string
          - "null"
      required:
      - owner
      - number
      type: object
    Promotion:
      allOf:
      - $ref: "#/components/schemas/Improvement"
      - properties:
          agent:
            $ref: "#/components/schemas/Name"
          parent_version:
            format: int32
            minimum: 0
            type: integer
          version:
            format: int32
            minimum: 0
            type: integer
        required:
        - agent
        - version
        - parent_version
        type: object
      description: An agent's harness is replaced by a version of the bank.
    Proof:
      properties:
        base:
          $ref: "#/components/schemas/TestCounts"
        duration_ms:
          description: Of all the runs besides the head's own.
          format: int64
          minimum: 0
          type: integer
        environment:
          $ref: "#/components/schemas/CheckedIn"
        flaky:
          $ref: "#/components/schemas/Listed"
          description: They both failed and passed on one commit, and count for nothing.
        head:
          $ref: "#/components/schemas/TestCounts"
        hunks:
          $ref: "#/components/schemas/Hunks"
        limits:
          description: What could not be told, or not told apart.
          items:
            type: string
          type: array
        proving:
          $ref: "#/components/schemas/Listed"
          description: The tests, or else the checks, that fail on the old code and pass on the new.
        runners:
          description: Whose results were read. With none, the verdict rests on exit codes.
          items:
            type: string
          type: array
        skipped:
          description: The `verify` commands whose `paths` the change does not touch.
          items:
            type: string
          type: array
        verdict:
          $ref: "#/components/schemas/ProofVerdict"
        weakened:
          $ref: "#/components/schemas/Listed"
          description: Each with what became of it.
      required:
      - verdict
      - runners
      - base
      - head
      - proving
      - weakened
      - flaky
      - hunks
      - limits
      - environment
      - duration_ms
      type: object
    ProofKeyView:
      properties:
        id:
          description: As in a receipt's `keyid`.
          type: string
        public_key:
          description: Ed25519, in PEM.
          type: string
      required:
      - id
      - public_key
      type: object
    ProofVerdict:
      enum:
      - proven
      - unproven
      - weakened
      type: string
    ProposedCommands:
      description: Commands for a person to confirm.
      properties:
        setup:
          items:
            type: string
          type: array
        source:
          description: The file or files that they come from.
          type: string
        verify:
          items:
            type: string
          type: array
      required:
      - source
      - setup
      - verify
      type: object
    Protocol:
      enum:
      - openai-chat
      - openai-responses
      - anthropic
      type: string
    Provider:
      description: A tenant's own provider. Its calls are held and booked like any other.
      properties:
        api_key_secret:
          oneOf:
          - $ref: "#/components/schemas/SecretName"
            description: The stored secret that holds the key.
          - type: "null"
        base_url:
          description: HTTPS, unless it lies in the tenant's `private_ranges`.
          type: string
        idle_timeout_seconds:
          description: How long a reply may be silent. By default 300.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
        max_concurrent:
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
        max_tokens_field:
          oneOf:
          - $ref: "#/components/schemas/MaxTokensField"
            description: >-
              For `openai-chat`. By default the newer name for OpenAI's own hosts, and the
              older for all others.
          - type: "null"
        models:
          additionalProperties:
            $ref: "#/components/schemas/ModelConfig"
          description: Not needed for models in the bundled price table.
          propertyNames:
            type: string
          type: object
        protocol:
          $ref: "#/components/schemas/Protocol"
      required:
      - protocol
      - base_url
      type: object
    ProviderView:
      allOf:
      - $ref: "#/components/schemas/Provider"
      - properties:
          id:
            type: string
        required:
        - id
        type: object
    PullRequest:
      properties:
        number:
          format: int64
          minimum: 0
          type: integer
        url:
          type: string
      required:
      - number
      - url
      type: object
    PullRequestSpend:
      properties:
        merged:
          description: The runs whose pull request was merged.
          format: int64
          minimum: 0
          type: integer
        merged_microcents:
          $ref: "#/components/schemas/Microcents"
        stopped:
          description: The runs that ended as `blocked` or `wont_do`.
          format: int64
          minimum: 0
          type: integer
        stopped_microcents:
          $ref: "#/components/schemas/Microcents"
      required:
      - merged
      - merged_microcents
      - stopped
      - stopped_microcents
      type: object
    Purpose:
      description: >-
        A task's `kind`. All but `task` page nobody, and are rolled up in the daily
        digest.
      enum:
      - task
      - routine
      - digest
      type: string
    Push:
      allOf:
      - $ref: "#/components/schemas/Evidence"
      - properties:
          branch:
            type: string
        required:
        - branch
        type: object
      description: >-
        One commit goes to one branch of one origin, and with a forge into a pull
        request.
    Quota:
      properties:
        cron:
          description: When a new period begins, such as `0 0 1 * *` for each month.
          type: string
        requests:
          format: int64
          minimum: 1
          type:
          - integer
          - "null"
        timezone:
          description: By default UTC.
          type:
          - string
          - "null"
        tokens:
          description: In and out together, cached or not.
          format: int64
          minimum: 1
          type:
          - integer
          - "null"
      required:
      - cron
      type: object
    QuotaView:
      allOf:
      - $ref: "#/components/schemas/Quota"
      - properties:
          provider:
            $ref: "#/components/schemas/Name"
          renews_at:
            format: date-time
            type: string
          used_requests:
            format: int64
            minimum: 0
            type: integer
          used_tokens:
            description: With the worst case of calls in flight, and of those that gave no usage.
            format: int64
            minimum: 0
            type: integer
        required:
        - provider
        - used_requests
        - used_tokens
        - renews_at
        type: object
    Quote:
      description: What a backtest can cost at most.
      properties:
        most_microcents:
          $ref: "#/components/schemas/Microcents"
        per_run_microcents:
          $ref: "#/components/schemas/Microcents"
        runs:
          description: If no case is dropped.
          minimum: 0
          type: integer
      required:
      - runs
      - per_run_microcents
      - most_microcents
      type: object
    ReasoningEffort:
      enum:
      - none
      - minimal
      - low
      - medium
      - high
      - xhigh
      - max
      type: string
    ReceiptView:
      description: A DSSE envelope, whose `payload` is an in-toto statement.
      properties:
        payload:
          description: In base64.
          type: string
        payloadType:
          type: string
        signatures:
          items:
            type: object
          type: array
      required:
      - payloadType
      - payload
      - signatures
      type: object
    Reception:
      description: What came of an [`Arrival`].
      properties:
        outcome:
          $ref: "#/components/schemas/ReceptionOutcome"
        reason:
          type: string
        run_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        ticket_id:
          type:
          - string
          - "null"
      required:
      - outcome
      - reason
      type: object
    ReceptionOutcome:
      enum:
      - started
      - duplicate
      - updated
      - ignored
      type: string
    RecoveryHint:
      description: Follows the result of a call that did not succeed.
      properties:
        hint:
          type: string
        when:
          description: Text that the result must hold.
          type: string
      required:
      - when
      - hint
      type: object
    Registry:
      description: A registry of packages or images that wants a credential.
      properties:
        secret:
          $ref: "#/components/schemas/SecretName"
          description: The stored secret that holds the token or the password.
        url:
          description: >-
            The credential goes with downloads from beneath this address, and with pulls of
            images from its host.
          type: string
        username:
          description: With it the credential is sent as `Basic`, and without it as `Bearer`.
          type:
          - string
          - "null"
      required:
      - url
      - secret
      type: object
    Remark:
      properties:
        comment:
          type:
          - string
          - "null"
      type: object
    Reply:
      description: A new comment on a ticket or a pull request.
      properties:
        facts:
          description: What the server saw, in the repository's words.
          type: string
        lead:
          description: In the server's own words.
          type: string
        text:
          description: In an agent's.
          type: string
        to:
          description: The id of the comment that it answers.
          type:
          - string
          - "null"
      required:
      - lead
      - facts
      - text
      type: object
    Repo:
      properties:
        allowed_domains:
          description: >-
            The hosts that `setup` and the developer's commands may reach. `*.example.com`
            is every host beneath that domain.
          items:
            $ref: "#/components/schemas/HostPattern"
          type: array
        commits:
          $ref: "#/components/schemas/Commits"
        default_branch:
          description: The branch that work starts from. By default, the origin's `HEAD`.
          type:
          - string
          - "null"
        devcontainer:
          description: >-
            Whether the base commit's `devcontainer.json` counts when there is no `image`.
            By default it does.
          type:
          - boolean
          - "null"
        env:
          $ref: "#/components/schemas/Variables"
          description: For every command.
        forge:
          oneOf:
          - $ref: "#/components/schemas/Forge"
            description: Where pull requests are opened. Without one, publishing is pushing the branch.
          - type: "null"
        image:
          description: An OCI image, such as `node:22`, that is the root of every command.
          type:
          - string
          - "null"
        registries:
          description: >-
            Whatever may reach the `allowed_domains` may download from these, and never
            sees the credential.
          items:
            $ref: "#/components/schemas/Registry"
          type: array
        services:
          additionalProperties:
            $ref: "#/components/schemas/Service"
          description: They run for the agents' commands and, started afresh, for `verify`.
          propertyNames:
            description: A kebab-case id.
            type: string
          type: object
        setup:
          description: Shell lines that prepare a fresh checkout.
          items:
            type: string
          type: array
        skip_fetching:
          description: >-
            The submodules and Git LFS files to do without, as patterns like those of
            `.gitignore`.
          items:
            type: string
          type:
          - array
          - "null"
        ssh:
          oneOf:
          - $ref: "#/components/schemas/Ssh"
            description: For a `url` that is an SSH address.
          - type: "null"
        token_secret:
          oneOf:
          - $ref: "#/components/schemas/SecretName"
            description: The stored secret that holds the token for git and for the forge.
          - type: "null"
        url:
          description: >-
            An HTTPS URL, an SSH address, or a path beneath one of the tenant's
            `local_paths`.
          type: string
        verify:
          description: Shell lines that the server runs on a clean checkout; all must exit with 0.
          items:
            $ref: "#/components/schemas/VerifyEntry"
          type: array
        verify_network:
          description: Whether `verify` may reach the `allowed_domains` too.
          type: boolean
        worker_labels:
          description: Its work goes only to a worker that has all of these.
          items:
            $ref: "#/components/schemas/Name"
          type: array
      required:
      - url
      - verify
      type: object
    RepoCheck:
      description: How a repository is to be checked.
      properties:
        find_hosts:
          default: false
          description: >-
            Lets this one install reach any host that the egress guard admits, so that it
            names all that it needs. For admins.
          type: boolean
      type: object
    RepoName:
      description: "`owner/name`."
      type: string
    RepoReport:
      description: The `output` of a `repo_check` task.
      properties:
        checks:
          description: "`clone`, `push` and `forge`, and then the repository's own commands."
          items:
            $ref: "#/components/schemas/Check"
          type: array
        passed:
          type: boolean
        proposals:
          description: What the repository's CI and build files suggest, best first.
          items:
            $ref: "#/components/schemas/ProposedCommands"
          type: array
      required:
      - passed
      - checks
      type: object
    RepoView:
      allOf:
      - $ref: "#/components/schemas/Repo"
      - properties:
          name:
            description: "`owner/name`."
            type: string
        required:
        - name
        type: object
    Requirement:
      description: Only agents that have a `role` are ever chosen.
      properties:
        level:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Level"
            description: The least.
          - type: "null"
        role:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        skills:
          default: []
          description: It must have them all.
          items:
            type: string
          type: array
      type: object
    Resolver:
      enum:
      - human
      - agent
      type: string
    RetryRequest:
      properties:
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: A new limit for the whole run, what it has spent included.
          - type: "null"
      type: object
    Review:
      properties:
        approved:
          type: boolean
        criteria:
          items:
            $ref: "#/components/schemas/CriterionVerdict"
          type: array
        findings:
          type: string
      required:
      - approved
      - findings
      type: object
    Revival:
      properties:
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: Its new budget, what it has spent included.
          - type: "null"
        comment:
          type:
          - string
          - "null"
      type: object
    Rise:
      description: An agent's autonomy rises by one level.
      properties:
        agent:
          $ref: "#/components/schemas/Name"
        from:
          $ref: "#/components/schemas/AutonomyLevel"
        record:
          $ref: "#/components/schemas/Score"
        to:
          $ref: "#/components/schemas/AutonomyLevel"
      required:
      - agent
      - from
      - to
      - record
      type: object
    Risk:
      enum:
      - low
      - medium
      - high
      type: string
    Role:
      enum:
      - intake
      - viewer
      - member
      - approver
      - admin
      type: string
    RunRequest:
      properties:
        inputs:
          type: object
        metadata:
          type: object
      type: object
    RunStatus:
      description: The columns of a project board.
      enum:
      - inbox
      - triage
      - needs_spec
      - spec_review
      - ready_for_dev
      - claimed_by_agent
      - in_progress
      - human_review
      - pr_open
      - ci_review_repair
      - ready_to_merge
      - done
      - blocked
      - wont_do
      type: string
    RunView:
      allOf:
      - $ref: "#/components/schemas/Money"
      - properties:
          acceptance_criteria:
            items:
              type: string
            type: array
          account:
            description: The developer's own word on its work, which nothing has checked.
            type:
            - string
            - "null"
          agent_profile:
            $ref: "#/components/schemas/Name"
          branch:
            type: string
          ci:
            oneOf:
            - $ref: "#/components/schemas/Ci"
              description: On the pull request's head, as last read.
            - type: "null"
          commit:
            oneOf:
            - $ref: "#/components/schemas/ObjectId"
              description: The latest commit that the server has checked.
            - type: "null"
          created_at:
            format: date-time
            type: string
          dangerous_areas:
            description: That the ticket or the plan touches.
            items:
              $ref: "#/components/schemas/Name"
            type: array
          environment:
            $ref: "#/components/schemas/Pinned"
          error:
            oneOf:
            - $ref: "#/components/schemas/Failure"
            - type: "null"
          executor:
            description: "Who develops: `internal`, or an outside agent."
            type: string
          handed_over:
            oneOf:
            - $ref: "#/components/schemas/HandedOver"
              description: Set if the ticket is a person's pull request.
            - type: "null"
          human_gates:
            items:
              $ref: "#/components/schemas/Gate"
            type: array
          id:
            $ref: "#/components/schemas/TaskId"
          images:
            items:
              $ref: "#/components/schemas/ImageId"
            type: array
          metadata:
            type: object
          pull_request:
            oneOf:
            - $ref: "#/components/schemas/PullRequest"
            - type: "null"
          repairs:
            description: Of the pull request.
            format: int32
            minimum: 0
            type: integer
          repo:
            $ref: "#/components/schemas/RepoName"
          review:
            oneOf:
            - $ref: "#/components/schemas/Review"
            - type: "null"
          risk:
            $ref: "#/components/schemas/Risk"
          screenshots:
            description: That the developer has chosen to go with its account.
            items:
              $ref: "#/components/schemas/Screenshot"
            type: array
          source:
            oneOf:
            - $ref: "#/components/schemas/Name"
              description: That started it.
            - type: "null"
          spec_level:
            $ref: "#/components/schemas/SpecLevel"
          status:
            $ref: "#/components/schemas/RunStatus"
          ticket:
            $ref: "#/components/schemas/Ticket"
          updated_at:
            format: date-time
            type: string
          verification:
            oneOf:
            - $ref: "#/components/schemas/Verification"
            - type: "null"
          waiting_on:
            oneOf:
            - $ref: "#/components/schemas/Waiting"
            - type: "null"
        required:
        - id
        - repo
        - ticket
        - images
        - acceptance_criteria
        - risk
        - spec_level
        - human_gates
        - dangerous_areas
        - agent_profile
        - executor
        - status
        - branch
        - repairs
        - environment
        - screenshots
        - metadata
        - created_at
        - updated_at
        type: object
      description: A loop run is also a task, with the same id.
    ScheduleTrigger:
      properties:
        cron:
          description: Five fields, or six with the seconds first.
          type: string
        inputs:
          type: object
        timezone:
          description: An IANA name such as `Europe/Berlin`. By default UTC.
          type:
          - string
          - "null"
      required:
      - cron
      type: object
    ScheduleType:
      enum:
      - workflow
      - task
      - heartbeat
      - digest
      - goal
      - consolidation
      type: string
    ScheduleView:
      properties:
        agent:
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        cron:
          description: Null for a heartbeat, like `timezone`.
          type:
          - string
          - "null"
        every_seconds:
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        id:
          type: string
        last_task_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        missing_identities:
          description: And until its squad has an identity at these.
          items:
            $ref: "#/components/schemas/HostName"
          type: array
        missing_secrets:
          description: It is held until these are set.
          items:
            $ref: "#/components/schemas/SecretName"
          type: array
        next_run_at:
          description: Null while it is paused or held.
          format: date-time
          type:
          - string
          - "null"
        paused:
          type: boolean
        squad:
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        timezone:
          type:
          - string
          - "null"
        title:
          type: string
        type:
          $ref: "#/components/schemas/ScheduleType"
      required:
      - id
      - type
      - title
      - paused
      - missing_secrets
      - missing_identities
      type: object
    Score:
      properties:
        completed:
          format: int32
          minimum: 0
          type: integer
        failed:
          format: int32
          minimum: 0
          type: integer
      required:
      - completed
      - failed
      type: object
    Scores:
      properties:
        cases:
          $ref: "#/components/schemas/Pairs"
        held_out:
          $ref: "#/components/schemas/Pairs"
        p_value:
          description: Of the exact one-sided sign test on `cases`.
          format: double
          type: number
        threshold:
          description: 0.05, shared among the round's candidates.
          format: double
          type: number
        took_effect:
          description: Whether a trial's transcript shows the edit at work.
          type: boolean
      required:
      - cases
      - held_out
      - p_value
      - threshold
      - took_effect
      type: object
    Screenshot:
      description: One that the developer has chosen to show.
      properties:
        caption:
          type: string
        image:
          $ref: "#/components/schemas/ImageId"
      required:
      - image
      - caption
      type: object
    SearchKind:
      enum:
      - searxng
      - brave
      type: string
    SecretName:
      description: Letters, digits, `-`, `_` and `.`.
      type: string
    SecretView:
      description: Its value is never shown.
      properties:
        hosts:
          items:
            $ref: "#/components/schemas/HostName"
          type: array
        name:
          type: string
        plain:
          type: boolean
      required:
      - name
      - hosts
      - plain
      type: object
    Service:
      description: A program that runs on the sandbox's loopback, such as a database.
      properties:
        command:
          description: >-
            A shell line that stays in the foreground. Without it, the image's own command
            is run.
          type:
          - string
          - "null"
        env:
          $ref: "#/components/schemas/Variables"
        image:
          description: Without it, the service sees what the repository's other commands see.
          type:
          - string
          - "null"
        ready:
          description: A shell line that exits with 0 once the service answers.
          type:
          - string
          - "null"
      type: object
    SessionEdit:
      properties:
        budget_usd:
          oneOf:
          - $ref: "#/components/schemas/Usd"
          - type: "null"
        title:
          type:
          - string
          - "null"
      type: object
    SessionStatus:
      enum:
      - idle
      - busy
      type: string
    SessionView:
      allOf:
      - $ref: "#/components/schemas/Money"
      - properties:
          agent:
            oneOf:
            - $ref: "#/components/schemas/Name"
            - type: "null"
          autonomy:
            oneOf:
            - $ref: "#/components/schemas/Autonomy"
            - type: "null"
          created_at:
            format: date-time
            type: string
          created_by:
            $ref: "#/components/schemas/Actor"
          git_ref:
            oneOf:
            - $ref: "#/components/schemas/GitRef"
            - type: "null"
          id:
            $ref: "#/components/schemas/TaskId"
          input_tokens:
            format: int64
            minimum: 0
            type: integer
          metadata:
            type: object
          output_tokens:
            format: int64
            minimum: 0
            type: integer
          repo:
            oneOf:
            - $ref: "#/components/schemas/RepoName"
            - type: "null"
          status:
            $ref: "#/components/schemas/SessionStatus"
          title:
            type: string
          updated_at:
            format: date-time
            type: string
          waiting_on:
            oneOf:
            - $ref: "#/components/schemas/Waiting"
              description: Of its live turn, if that needs a person.
            - type: "null"
        required:
        - id
        - title
        - status
        - metadata
        - input_tokens
        - output_tokens
        - created_by
        - created_at
        - updated_at
        type: object
      description: A session is also a task, with the same id. Its turns are that task's children.
    Settings:
      properties:
        approval_timeout:
          $ref: "#/components/schemas/ApprovalTimeout"
          default:
            policy: wait
        approvals:
          $ref: "#/components/schemas/ApprovalRules"
          default:
            logins: {}
            requester_may_approve: true
        assignment:
          $ref: "#/components/schemas/Assignment"
          default:
            strategy: manual
          description: For a task that names no agent.
        autonomy:
          $ref: "#/components/schemas/Autonomy"
          default:
            level: semi
        budget:
          $ref: "#/components/schemas/Budget"
          default:
            downgrade_map: {}
            on_exceed: pause_for_approval
            per_agent_daily_limit: null
            per_task_limit: 5
            total_monthly: 100
        default_model:
          default: null
          oneOf:
          - $ref: "#/components/schemas/ModelRef"
            description: >-
              For agents that name no model. When unset, it is the server's one obvious
              choice.
          - type: "null"
        delegation:
          $ref: "#/components/schemas/DelegationLimits"
          default:
            max_children: 10
            max_per_minute: 10
        digest:
          $ref: "#/components/schemas/DigestRules"
          default:
            cron: 0 8 * * *
            notify_channel: null
            timezone: UTC
        evolve:
          $ref: "#/components/schemas/EvolveRules"
          default:
            cron: 0 3 * * *
            protected_paths: null
            timezone: UTC
        external_actions:
          $ref: "#/components/schemas/ExternalActions"
          default:
            comment: allow
            label: allow
            policy: approval
        loop_engineering:
          $ref: "#/components/schemas/LoopEngineering"
          default:
            allowed_repos: []
            dangerous_areas:
              ansible:
                labels:
                - ansible
                paths:
                - ansible
                - ansible.cfg
                - playbooks
                - playbook*.yml
                - playbook*.yaml
              auth:
                labels:
                - auth
                - authentication
                - authorization
                paths:
                - auth
                - auth.*
                - auth_*
                - "*_auth.*"
                - authn
                - authz
                - authentication*
                - authorization*
                - oauth*
              billing:
                labels:
                - billing
                - payments
                paths:
                - billing*
                - payment*
              data-deletion:
                labels:
                - data-deletion
                paths:
                - "*deletion*"
                - "*erasure*"
                - purge*
              deploy:
                labels:
                - deploy
                - deployment
                paths:
                - deploy
                - deploy.*
                - deployment*
                - dockerfile*
                - docker-compose*
                - .github/workflows
                - .gitea/workflows
                - .gitlab-ci.yml
                - jenkinsfile
              kubernetes:
                labels:
                - kubernetes
                - k8s
                paths:
                - k8s
                - kubernetes
                - helm
                - chart.yaml
                - kustomization.*
              migrations:
                labels:
                - migration
                - migrations
                paths:
                - migrations
                - migrate
                - alembic
              privacy:
                labels:
                - privacy
                - gdpr
                paths:
                - privacy*
                - gdpr*
                - pii
              secrets:
                labels:
                - secrets
                paths:
                - secrets
                - secrets.*
                - credentials
                - credentials.*
                - .env
                - .env.*
                - "*.pem"
                - "*.key"
              terraform:
                labels:
                - terraform
                paths:
                - terraform
                - "*.tf"
                - "*.tfvars"
            enabled: false
            executor: internal
            human_gates:
            - before-dev
            merge_policy:
              allowed_paths: null
              max_files: 20
              max_lines: 500
              max_per_day: 10
              method: merge
              require_ci: true
              require_proof: false
            question_timeout_seconds: 86400
            triage_agent: null
            workspace_isolation:
              max_concurrent_worktrees: 8
              on_conflict: human
              strategy: planner_worktrees
        memory:
          $ref: "#/components/schemas/MemoryRules"
          default:
            cron: 0 3 * * SUN
            stale_after_days: 180
            timezone: UTC
        model_aliases:
          additionalProperties:
            $ref: "#/components/schemas/AliasTarget"
          default: {}
          description: >-
            What an agent's `model` of `small`, `medium` or `large` means. An unset one
            means `default_model`.
          propertyNames:
            enum:
            - small
            - medium
            - large
            type: string
          type: object
        outages:
          $ref: "#/components/schemas/OutageRules"
          default:
            max_wait_seconds: 3600
        task_defaults:
          $ref: "#/components/schemas/TaskLimits"
          default:
            max_retries: 1
            timeout_seconds: 3600
          description: For tasks that name none, and for a run's stages.
        trust:
          $ref: "#/components/schemas/Trust"
          default:
            demote_after: 3
            min_success_percent: 90
            mode: disabled
            promote_after: 20
        web_search:
          default: null
          oneOf:
          - $ref: "#/components/schemas/WebSearch"
            description: Where the tool `web_search` asks.
          - type: "null"
      type: object
    Settlement:
      properties:
        comment:
          type:
          - string
          - "null"
        cost_usd:
          $ref: "#/components/schemas/Usd"
          description: What the provider billed for it; 0 if nothing.
      required:
      - cost_usd
      type: object
    Shelf:
      type: string
    SignInLink:
      properties:
        expires_in_seconds:
          format: int64
          minimum: 0
          type: integer
        url:
          type: string
      required:
      - url
      - expires_in_seconds
      type: object
    SignInWays:
      properties:
        oidc_url:
          description: >-
            The OIDC issuer's page. Add `state`, `code_challenge` and
            `code_challenge_method`.
          type:
          - string
          - "null"
      type: object
    Source:
      properties:
        api_url:
          description: "For Linear, Jira and Slack: where that token goes."
          type:
          - string
          - "null"
        defaults:
          $ref: "#/components/schemas/Handling"
          description: For what a ticket's labels leave open.
        kind:
          $ref: "#/components/schemas/SourceKind"
        label:
          description: Adding it to a ticket starts a run. Only Slack has none.
          type: string
        mention:
          description: "For a forge: the name by whose mention a person hands over their pull request. By default `taskyard`."
          type:
          - string
          - "null"
        people:
          additionalProperties:
            $ref: "#/components/schemas/Person"
          description: "For Slack: who its users are, by member id. Nobody else can do anything."
          propertyNames:
            type: string
          type: object
        poll_seconds:
          description: How often a forge is asked for labelled issues. By default, never.
          format: int32
          maximum: 86400
          minimum: 1
          type:
          - integer
          - "null"
        project:
          oneOf:
          - $ref: "#/components/schemas/Project"
            description: "For GitHub: the field that mirrors each run's status."
          - type: "null"
        repo:
          oneOf:
          - $ref: "#/components/schemas/RepoName"
            description: >-
              Where its tickets are worked on. By default, the repository that the payload
              names.
          - type: "null"
        secret:
          oneOf:
          - $ref: "#/components/schemas/SecretName"
            description: >-
              The stored secret that its webhooks are signed with. A source that is only
              polled needs none.
          - type: "null"
        token_secret:
          oneOf:
          - $ref: "#/components/schemas/SecretName"
            description: "For Linear, Jira and Slack: the stored secret with which comments are read and the status is written."
          - type: "null"
      required:
      - kind
      type: object
    SourceDelivery:
      allOf:
      - $ref: "#/components/schemas/Reception"
      - properties:
          delivery_id:
            type:
            - string
            - "null"
          event:
            description: In the system's own words, or `poll`.
            type: string
          received_at:
            format: date-time
            type: string
          seq:
            format: int64
            minimum: 0
            type: integer
          source:
            $ref: "#/components/schemas/Name"
        required:
        - source
        - seq
        - event
        - received_at
        type: object
      description: A line of a source's log. It has the number of its event, and expires with it.
    SourceKind:
      enum:
      - github
      - gitlab
      - gitea
      - linear
      - jira
      - slack
      type: string
    SourceView:
      allOf:
      - $ref: "#/components/schemas/Source"
      - properties:
          events:
            description: To tick in the system's webhook form, in its own words.
            items:
              type: string
            type: array
          id:
            type: string
          token_scopes:
            description: That the repository's token needs, or on Linear, Jira and Slack the source's.
            items:
              type: string
            type: array
          webhook_path:
            type: string
          webhook_url:
            description: The path, under the server's `public_url`.
            type: string
        required:
        - id
        - webhook_path
        - webhook_url
        - events
        - token_scopes
        type: object
    SpecLevel:
      description: From the least demanding to the most.
      enum:
      - none
      - mini
      - full
      type: string
    SpendView:
      description: The fields up to `title` are null unless `group_by` asks for them.
      properties:
        agent:
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        cached_input_tokens:
          format: int64
          minimum: 0
          type: integer
        calls:
          description: Settled and unconfirmed ones.
          format: int64
          minimum: 0
          type: integer
        day:
          format: date
          type:
          - string
          - "null"
        input_tokens:
          description: The cache included.
          format: int64
          minimum: 0
          type: integer
        model:
          type:
          - string
          - "null"
        output_tokens:
          format: int64
          minimum: 0
          type: integer
        provider:
          oneOf:
          - $ref: "#/components/schemas/Name"
          - type: "null"
        spent_microcents:
          $ref: "#/components/schemas/Microcents"
        task_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        title:
          type:
          - string
          - "null"
        unconfirmed_microcents:
          $ref: "#/components/schemas/Microcents"
      required:
      - calls
      - input_tokens
      - cached_input_tokens
      - output_tokens
      - spent_microcents
      - unconfirmed_microcents
      type: object
    SquadInput:
      properties:
        default: {}
        description:
          type: string
        enum:
          items: {}
          type:
          - array
          - "null"
        example: {}
        required:
          type: boolean
        type:
          oneOf:
          - $ref: "#/components/schemas/SquadInputType"
            description: >-
              Null for one that was given only as a hint, which takes text, a number or a
              boolean.
          - type: "null"
      type: object
    SquadInputType:
      enum:
      - string
      - integer
      - number
      - boolean
      - enum
      - object
      type: string
    SquadView:
      properties:
        agents:
          items:
            $ref: "#/components/schemas/Name"
          type: array
        author:
          type: string
        description:
          type: string
        license:
          type:
          - string
          - "null"
        missing_identities:
          description: >-
            Its schedules are held until the tenant has a secret for each host, or a
            repository there with a token or key.
          items:
            $ref: "#/components/schemas/Identity"
          type: array
        missing_secrets:
          description: What needs one of these is held until it is set.
          items:
            $ref: "#/components/schemas/SecretName"
          type: array
          uniqueItems: true
        name:
          $ref: "#/components/schemas/Name"
        onboarding:
          description: Its `ONBOARD.md`.
          type: string
        page:
          description: Its `SQUAD.md`.
          type: string
        required_secrets:
          items:
            $ref: "#/components/schemas/VaultEntry"
          type: array
        schedules:
          items:
            $ref: "#/components/schemas/ScheduleView"
          type: array
        version:
          type: string
        warnings:
          items:
            type: string
          type: array
        workflows:
          items:
            $ref: "#/components/schemas/SquadWorkflow"
          type: array
      required:
      - name
      - version
      - description
      - author
      - agents
      - workflows
      - schedules
      - required_secrets
      - missing_secrets
      - missing_identities
      - warnings
      - page
      - onboarding
      type: object
    SquadWorkflow:
      description: An entry of the catalogue. Its agent carries it out from its skills.
      properties:
        agent:
          $ref: "#/components/schemas/Name"
        id:
          type: string
        inputs:
          additionalProperties:
            $ref: "#/components/schemas/SquadInput"
          propertyNames:
            type: string
          type: object
        outcome:
          type: string
        outcome_schema:
          oneOf:
          - $ref: "#/components/schemas/JsonSchema"
          - type: "null"
        secrets:
          description: It cannot start until these are set.
          items:
            $ref: "#/components/schemas/SecretName"
          type: array
        summary:
          type: string
        tools:
          description: If given, the only ones of the squad's permitted tools that it gets.
          items:
            $ref: "#/components/schemas/Tool"
          type:
          - array
          - "null"
          uniqueItems: true
      required:
      - id
      - summary
      - outcome
      - agent
      - inputs
      - secrets
      type: object
    Ssh:
      properties:
        host_key:
          description: The host's public keys, as `ssh-keyscan` prints them. No other is accepted.
          type: string
        key_secret:
          $ref: "#/components/schemas/SecretName"
          description: The stored secret that holds the deploy key, without a passphrase.
      required:
      - key_secret
      - host_key
      type: object
    Standing:
      allOf:
      - $ref: "#/components/schemas/Contestant"
      - properties:
          cost_microcents:
            $ref: "#/components/schemas/Microcents"
            description: On those cases, like the next two.
          cost_per_resolved_microcents:
            oneOf:
            - $ref: "#/components/schemas/Microcents"
            - type: "null"
          interval:
            oneOf:
            - $ref: "#/components/schemas/Interval"
              description: Of the share that it resolves, at 95%.
            - type: "null"
          median_seconds:
            format: int64
            minimum: 0
            type:
            - integer
            - "null"
          name:
            type: string
          proven:
            description: Its changes whose verdict was `proven`.
            format: int32
            minimum: 0
            type: integer
          proven_and_resolved:
            format: int32
            minimum: 0
            type: integer
          resolved:
            description: Null for SWE-bench, whose harness judges.
            format: int32
            minimum: 0
            type:
            - integer
            - "null"
          total:
            description: The cases that it has finished.
            format: int32
            minimum: 0
            type: integer
        required:
        - name
        - total
        - cost_microcents
        - proven
        - proven_and_resolved
        type: object
    Standings:
      properties:
        cases:
          description: Oldest first.
          items:
            $ref: "#/components/schemas/CaseResults"
          type: array
        comparisons:
          description: Of each two contestants.
          items:
            $ref: "#/components/schemas/Comparison"
          type: array
        contestants:
          items:
            $ref: "#/components/schemas/Standing"
          type: array
        dropped:
          items:
            $ref: "#/components/schemas/DroppedCase"
          type: array
        found:
          description: The changes that were found to try. Null while they are being looked for.
          minimum: 0
          type:
          - integer
          - "null"
        passed_over:
          description: The changes between those that lack tests, or code.
          minimum: 0
          type: integer
      required:
      - passed_over
      - dropped
      - cases
      - contestants
      - comparisons
      type: object
    Start:
      description: Work on a ticket may begin, or go on.
      properties:
        acceptance_criteria:
          items:
            type: string
          type: array
        dangerous_areas:
          items:
            $ref: "#/components/schemas/Name"
          type: array
          uniqueItems: true
        gate:
          $ref: "#/components/schemas/Gate"
        repo:
          $ref: "#/components/schemas/RepoName"
        spec:
          description: "Where it is not the ticket itself: the files of a `full` spec, or the triage agent's draft."
          type:
          - string
          - "null"
        ticket:
          $ref: "#/components/schemas/Ticket"
      required:
      - gate
      - repo
      - ticket
      - acceptance_criteria
      - dangerous_areas
      type: object
    Status:
      enum:
      - created
      - assigned
      - in_progress
      - blocked
      - awaiting_approval
      - needs_input
      - in_review
      - suspended
      - interrupted
      - completed
      - failed
      - cancelled
      type: string
    StatusNote:
      description: What a ticket's status comment says.
      properties:
        detail:
          description: What the run needs of a person, or why it stopped.
          type:
          - string
          - "null"
        draft_spec:
          description: By the triage agent.
          type:
          - string
          - "null"
        pull_request_url:
          type:
          - string
          - "null"
        status:
          $ref: "#/components/schemas/RunStatus"
      required:
      - status
      type: object
    StepStatus:
      enum:
      - pending
      - done
      - failed
      type: string
    Stop:
      enum:
      - end
      - tool_use
      - length
      - refusal
      type: string
    StopRequest:
      properties:
        reason:
          type:
          - string
          - "null"
      type: object
    StopScope:
      enum:
      - tenant
      - server
      - evolve
      type: string
    StopSwitch:
      description: A switch that is on.
      properties:
        at:
          format: date-time
          type: string
        by:
          $ref: "#/components/schemas/Actor"
        reason:
          type:
          - string
          - "null"
      required:
      - by
      - at
      type: object
    StopView:
      properties:
        server:
          oneOf:
          - $ref: "#/components/schemas/StopSwitch"
          - type: "null"
        stopped:
          description: Whether either switch is on.
          type: boolean
        tenant:
          oneOf:
          - $ref: "#/components/schemas/StopSwitch"
            description: Always null for the operator.
          - type: "null"
      required:
      - stopped
      type: object
    Strategy:
      enum:
      - manual
      - role_based
      - load_balanced
      - cost_optimized
      - hierarchical
      - auction
      type: string
    Stray:
      description: A changed file that lies in a dangerous area.
      properties:
        area:
          $ref: "#/components/schemas/Name"
        path:
          type: string
      required:
      - area
      - path
      type: object
    SwitchReason:
      enum:
      - downgrade
      - fallback
      type: string
    TaskEdit:
      description: The fields to change.
      properties:
        assigned_to:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: Null takes the task off the queue.
          - type: "null"
        budget_usd:
          $ref: "#/components/schemas/Usd"
          default: null
        dependencies:
          default: null
          description: Replaces the list, until the task has started.
          items:
            $ref: "#/components/schemas/TaskId"
          type: array
        description:
          default: null
          description: An agent that has already begun is told of the change.
          type: string
        max_retries:
          default: null
          format: int32
          maximum: 10
          minimum: 0
          type: integer
        metadata:
          description: A JSON merge patch.
          type: object
        priority:
          $ref: "#/components/schemas/Priority"
          default: null
        timeout_seconds:
          default: null
          format: int32
          maximum: 604800
          minimum: 1
          type: integer
        title:
          default: null
          type: string
      type: object
    TaskId:
      format: uuid
      type: string
    TaskKind:
      enum:
      - agent
      - loop_run
      - verify
      - publish
      - spec_check
      - integrate
      - sync
      - merge
      - merge_watch
      - revert
      - ticket_update
      - slack_update
      - repo_check
      - renewal
      - workflow_run
      - node
      - session
      - digest
      - proposal
      - round
      - case_check
      - backtest
      - case_search
      - consolidation
      type: string
    TaskLimits:
      properties:
        max_retries:
          default: 1
          description: Times that it is queued again after a retryable failure.
          format: int32
          maximum: 10
          minimum: 0
          type: integer
        timeout_seconds:
          default: 3600
          description: >-
            Of work. Time in the queue, and waits for people, money, slots and providers'
            limits, do not count.
          format: int32
          maximum: 604800
          minimum: 1
          type: integer
      type: object
    TaskView:
      allOf:
      - $ref: "#/components/schemas/Money"
      - properties:
          assigned_to:
            oneOf:
            - $ref: "#/components/schemas/Name"
            - type: "null"
          created_at:
            format: date-time
            type: string
          created_by:
            $ref: "#/components/schemas/Actor"
          delegated:
            description: Whether its parent's agent filed it.
            type: boolean
          dependencies:
            items:
              $ref: "#/components/schemas/TaskId"
            type: array
          description:
            type: string
          dispatch:
            oneOf:
            - $ref: "#/components/schemas/Dispatched"
              description: The entry of the catalogue that it carries out.
            - type: "null"
          error:
            oneOf:
            - $ref: "#/components/schemas/Failure"
            - type: "null"
          executor:
            oneOf:
            - $ref: "#/components/schemas/Name"
              description: The outside agent that does its work.
            - type: "null"
          forked_from:
            oneOf:
            - $ref: "#/components/schemas/ForkedFrom"
            - type: "null"
          id:
            $ref: "#/components/schemas/TaskId"
          images:
            items:
              $ref: "#/components/schemas/ImageId"
            type: array
          input: {}
          input_tokens:
            description: The cache included.
            format: int64
            minimum: 0
            type: integer
          kind:
            $ref: "#/components/schemas/Purpose"
          max_retries:
            format: int32
            minimum: 0
            type: integer
          metadata:
            type: object
          node_id:
            description: Of a workflow's node.
            type:
            - string
            - "null"
          notify_channel:
            oneOf:
            - $ref: "#/components/schemas/Name"
            - type: "null"
          output:
            description: That text as checked JSON, when there is a schema.
          output_tokens:
            description: Reasoning included.
            format: int64
            minimum: 0
            type: integer
          parent_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
          paused:
            description: True from a pause until it is lifted, also while a last step is finishing.
            type: boolean
          plan:
            description: Of an agent whose `loop_type` keeps one.
            items:
              $ref: "#/components/schemas/PlanStep"
            type: array
          priority:
            $ref: "#/components/schemas/Priority"
          repo:
            oneOf:
            - $ref: "#/components/schemas/RepoName"
            - type: "null"
          result:
            description: The agent's final text.
            type:
            - string
            - "null"
          retries:
            description: Times that it has been queued again after a failure.
            format: int32
            minimum: 0
            type: integer
          reviewers:
            items:
              $ref: "#/components/schemas/Name"
            type: array
          run_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
          session_id:
            oneOf:
            - $ref: "#/components/schemas/TaskId"
            - type: "null"
          status:
            $ref: "#/components/schemas/Status"
          timeout_seconds:
            description: Of work, not counting waits.
            format: int64
            minimum: 0
            type: integer
          title:
            type: string
          turns:
            description: The model's replies. Like the counts below, it includes the task's descendants.
            format: int32
            minimum: 0
            type: integer
          type:
            $ref: "#/components/schemas/TaskKind"
          updated_at:
            format: date-time
            type: string
          version:
            description: Rises with each edit and change of status. It is the `ETag`.
            format: int32
            minimum: 0
            type: integer
          waiting_on:
            oneOf:
            - $ref: "#/components/schemas/Waiting"
            - type: "null"
        required:
        - id
        - type
        - kind
        - title
        - description
        - images
        - status
        - paused
        - created_by
        - priority
        - timeout_seconds
        - max_retries
        - retries
        - dependencies
        - delegated
        - reviewers
        - plan
        - metadata
        - turns
        - input_tokens
        - output_tokens
        - version
        - created_at
        - updated_at
        type: object
    TenantView:
      allOf:
      - $ref: "#/components/schemas/Terms"
      - properties:
          admin_key:
            description: Only in the answer to its creation.
            type:
            - string
            - "null"
          budget:
            $ref: "#/components/schemas/BudgetView"
          created_at:
            format: date-time
            type: string
          id:
            $ref: "#/components/schemas/Name"
        required:
        - id
        - budget
        - created_at
        type: object
    Terms:
      description: What the operator allows a tenant.
      properties:
        local_paths:
          default: []
          description: Folders beneath which its repositories may be paths.
          items:
            type: string
          type: array
        max_monthly_usd:
          default: null
          oneOf:
          - $ref: "#/components/schemas/Usd"
            description: A ceiling on the tenant's own `budget.total_monthly`.
          - type: "null"
        max_queued_tasks:
          default: 50000
          description: Its tasks that have not ended.
          format: int32
          minimum: 1
          type: integer
        max_requests_per_second:
          default: 2000
          description: Ten seconds' worth may come at once.
          format: int32
          minimum: 1
          type: integer
        max_sockets:
          default: 2000
          description: Open WebSockets and event streams.
          format: int32
          minimum: 1
          type: integer
        max_workers:
          default: null
          description: The most jobs that may run for it at once.
          format: int32
          minimum: 1
          type:
          - integer
          - "null"
        name:
          default: null
          type:
          - string
          - "null"
        private_ranges:
          default: []
          description: CIDR ranges that the URLs in its configuration may reach, plain HTTP included.
          items:
            type: string
          type: array
        suspended:
          default: false
          description: Its keys are refused, and its work stops at the next step.
          type: boolean
      type: object
    TestCounts:
      properties:
        failed:
          minimum: 0
          type: integer
        passed:
          minimum: 0
          type: integer
        skipped:
          minimum: 0
          type: integer
      required:
      - passed
      - failed
      - skipped
      type: object
    Ticket:
      properties:
        attachments:
          description: The addresses of its images, besides those that its texts show.
          items:
            type: string
          type: array
        body:
          type:
          - string
          - "null"
        comments:
          items:
            type: string
          type: array
        id:
          type: string
        labels:
          items:
            type: string
          type: array
        source:
          description: >-
            If it is the kind of the repository's forge, the ticket is that repository's
            issue, and gets a status comment.
          type:
          - string
          - "null"
        title:
          type: string
        url:
          type:
          - string
          - "null"
      required:
      - id
      - title
      type: object
    TicketFrom:
      description: A change's own message can give its answer away.
      enum:
      - issue
      - message
      - swe_bench
      type: string
    TicketWrites:
      properties:
        comment:
          type: boolean
        project:
          type: boolean
      required:
      - comment
      - project
      type: object
    Tier:
      properties:
        on_timeout:
          $ref: "#/components/schemas/OnTimeout"
          description: "`approve` is refused for `high`."
        timeout_seconds:
          format: int32
          minimum: 1
          type: integer
      required:
      - timeout_seconds
      type: object
    TimeoutAction:
      enum:
      - reject
      - approve
      type: string
    TimeoutPolicy:
      enum:
      - wait
      - deny
      - tiered
      - escalation
      type: string
    Token:
      properties:
        expires_at:
          format: date-time
          type: string
        token:
          type: string
      required:
      - token
      - expires_at
      type: object
    TokenFrame:
      description: >-
        A piece of a reply, sent live with `tokens=true`. It has no `seq`, and is not
        stored.
      properties:
        actor:
          $ref: "#/components/schemas/Actor"
        at:
          format: date-time
          type: string
        data:
          properties:
            attempt:
              format: int32
              minimum: 0
              type: integer
            call_id:
              $ref: "#/components/schemas/CallId"
              description: A new one replaces the unfinished text of the one before.
            text:
              type: string
          required:
          - attempt
          - call_id
          - text
          type: object
        run_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        session_id:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
          - type: "null"
        task_id:
          $ref: "#/components/schemas/TaskId"
        type:
          description: "`agent.token`."
          type: string
      required:
      - type
      - at
      - actor
      - task_id
      - data
      type: object
    TokenHolder:
      properties:
        user:
          description: The `sub` or the verified email address of a user of single sign-on.
          type: string
      required:
      - user
      type: object
    Tool:
      enum:
      - read_file
      - list_directory
      - write_file
      - edit_file
      - search_files
      - run_command
      - git_status
      - git_diff
      - http_request
      - web_search
      - submit_review
      - web_fetch
      - list_tasks
      - get_task
      - list_events
      - create_task
      - update_task_status
      - add_task_comment
      - complete_task
      - fail_task
      - list_catalogue
      - dispatch_workflow
      - search_memory
      - save_memory
      - vault_get
      - vault_request
      - cron
      - list_issues
      - get_issue
      - label_issue
      - comment_on_issue
      - load_skill
      - set_plan
      - finish_step
      - ask_question
      - end_without_change
      - browser
      - start_run
      type: string
    ToolCallView:
      properties:
        arguments:
          description: An object, or the model's text if that was not one.
        tool:
          type: string
      required:
      - tool
      - arguments
      type: object
    ToolName:
      anyOf:
      - enum:
        - read_file
        - list_directory
        - write_file
        - edit_file
        - search_files
        - run_command
        - git_status
        - git_diff
        - http_request
        - web_search
        - submit_review
        - web_fetch
        - list_tasks
        - get_task
        - list_events
        - create_task
        - update_task_status
        - add_task_comment
        - complete_task
        - fail_task
        - list_catalogue
        - dispatch_workflow
        - search_memory
        - save_memory
        - vault_get
        - vault_request
        - cron
        - list_issues
        - get_issue
        - label_issue
        - comment_on_issue
        - load_skill
        - set_plan
        - finish_step
        - ask_question
        - end_without_change
        - browser
        - start_run
        type: string
      - description: A tool of a registered MCP server, or with `*` all of them.
        pattern: ^mcp__[a-z0-9]+(-[a-z0-9]+)*__([A-Za-z0-9_-]+|\*)$
        type: string
    ToolOutcome:
      enum:
      - ok
      - failed
      - denied
      - unknown
      type: string
    TrackRecordView:
      description: Kept for agents that have a role, and for all while trust is on.
      properties:
        ever:
          $ref: "#/components/schemas/Score"
        failures_in_a_row:
          format: int32
          minimum: 0
          type: integer
        lately:
          $ref: "#/components/schemas/Score"
          description: While trust has been on, since its level last changed or a rise was proposed.
        load:
          description: Its live tasks that wait neither for a person nor for a heartbeat.
          format: int32
          minimum: 0
          type: integer
      required:
      - ever
      - lately
      - failures_in_a_row
      - load
      type: object
    TrialOutcome:
      enum:
      - not_started
      - running
      - resolved
      - unresolved
      - predicted
      - unfinished
      type: string
    Trigger:
      description: What starts a run, besides a request.
      oneOf:
      - properties:
          type:
            enum:
            - manual
            type: string
        required:
        - type
        type: object
      - allOf:
        - $ref: "#/components/schemas/ScheduleTrigger"
        - properties:
            type:
              enum:
              - schedule
              type: string
          required:
          - type
          type: object
      - allOf:
        - $ref: "#/components/schemas/WebhookTrigger"
        - properties:
            type:
              enum:
              - webhook
              type: string
          required:
          - type
          type: object
    Trust:
      properties:
        demote_after:
          default: 3
          description: Failures in a row that lower it by one level.
          format: int32
          minimum: 1
          type: integer
        min_success_percent:
          default: 90
          description: Of its tasks at that level.
          format: int32
          maximum: 100
          minimum: 0
          type: integer
        mode:
          $ref: "#/components/schemas/TrustMode"
          default: disabled
        promote_after:
          default: 20
          description: Completed tasks at one level before the next is proposed.
          format: int32
          minimum: 1
          type: integer
      type: object
    TrustMode:
      enum:
      - disabled
      - track_record
      type: string
    TypePattern:
      description: An event type, or its start followed by `*`.
      type: string
    Undone:
      description: What came of undoing a consolidation.
      properties:
        left:
          description: Those that have been restored, changed or deleted from the archive since.
          items:
            $ref: "#/components/schemas/NoteName"
          type: array
        restored:
          items:
            $ref: "#/components/schemas/NoteName"
          type: array
      required:
      - restored
      - left
      type: object
    Usage:
      properties:
        cache_write_tokens:
          format: int32
          minimum: 0
          type: integer
        cached_input_tokens:
          format: int32
          minimum: 0
          type: integer
        input_tokens:
          description: The whole prompt, cached or not.
          format: int32
          minimum: 0
          type: integer
        output_tokens:
          description: Reasoning included.
          format: int32
          minimum: 0
          type: integer
      required:
      - input_tokens
      - cached_input_tokens
      - cache_write_tokens
      - output_tokens
      type: object
    Usd:
      description: US dollars, such as `5` or `0.25`.
      format: double
      type: number
    Validation:
      properties:
        enum:
          default: null
          items: {}
          type:
          - array
          - "null"
        format:
          default: null
          oneOf:
          - $ref: "#/components/schemas/InputFormat"
          - type: "null"
        max:
          default: null
          format: double
          type:
          - number
          - "null"
        max_length:
          default: null
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        min:
          default: null
          format: double
          type:
          - number
          - "null"
        min_length:
          default: null
          description: In characters, like the next.
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
        pattern:
          default: null
          description: A regular expression, which may match anywhere unless it is anchored.
          type:
          - string
          - "null"
      type: object
    Variables:
      additionalProperties:
        type: string
      description: Plain variables, by name. A whole number or a boolean stands for its text.
      propertyNames:
        type: string
      type: object
    VaultEntry:
      properties:
        key:
          $ref: "#/components/schemas/SecretName"
        label:
          type: string
        type:
          type: string
      required:
      - key
      - label
      - type
      type: object
    Verification:
      description: What the server itself saw on a clean checkout of a commit.
      properties:
        base:
          $ref: "#/components/schemas/ObjectId"
          description: The commit of the default branch that it is compared with.
        changes:
          $ref: "#/components/schemas/Diffstat"
        checks:
          description: In order, up to the first that failed.
          items:
            $ref: "#/components/schemas/Check"
          type: array
        commit:
          oneOf:
          - $ref: "#/components/schemas/ObjectId"
            description: Null when the work changed nothing.
          - type: "null"
        credentials:
          description: Where its new lines hold a stored secret, or what has the shape of a credential.
          items:
            type: string
          type: array
        left_out:
          description: >-
            The developer's new files that `setup` or the checks make by themselves, and
            that the commit therefore lacks.
          items:
            type: string
          type: array
        passed:
          type: boolean
        proof:
          oneOf:
          - $ref: "#/components/schemas/Proof"
            description: Null unless the checks passed.
          - type: "null"
      required:
      - base
      - passed
      - checks
      - changes
      type: object
    VerifyEntry:
      description: An entry of `verify`.
      oneOf:
      - description: A shell line that always runs.
        type: string
      - $ref: "#/components/schemas/Covering"
    Version:
      properties:
        created_at:
          format: date-time
          type: string
        harness:
          $ref: "#/components/schemas/Harness"
        improvement:
          oneOf:
          - $ref: "#/components/schemas/Improvement"
            description: Null for one that a person wrote.
          - type: "null"
        number:
          format: int32
          minimum: 0
          type: integer
        parent:
          format: int32
          minimum: 0
          type:
          - integer
          - "null"
      required:
      - number
      - harness
      - created_at
      type: object
    VersionView:
      properties:
        saved_at:
          format: date-time
          type: string
        saved_by:
          $ref: "#/components/schemas/Actor"
        version:
          description: Counts from 1, and rises when the file's text changes. It is the `ETag`.
          format: int32
          minimum: 0
          type: integer
      required:
      - version
      - saved_by
      - saved_at
      type: object
    WaitReason:
      enum:
      - assignee
      - dependencies
      - children
      - approval
      - budget
      - provider
      - disk
      - worker
      - paused
      - restart
      - stopped
      - spec
      - pull_request
      - input
      - secret
      - heartbeat
      type: string
    Waiting:
      description: Why a task is not moving. A parent shows its descendants' need.
      properties:
        approval_id:
          oneOf:
          - $ref: "#/components/schemas/ApprovalId"
          - type: "null"
        asked_by:
          oneOf:
          - $ref: "#/components/schemas/TaskId"
            description: The task that asks, where a comment answers it.
          - type: "null"
        detail:
          type: string
        needs_person:
          type: boolean
        reason:
          $ref: "#/components/schemas/WaitReason"
        since:
          format: date-time
          type: string
      required:
      - reason
      - detail
      - since
      - needs_person
      type: object
    WaitingGate:
      properties:
        approval_id:
          $ref: "#/components/schemas/ApprovalId"
        node_id:
          type: string
        summary:
          type: string
      required:
      - node_id
      - approval_id
      - summary
      type: object
    WebSearch:
      description: A patch that names another `kind` starts from an empty section.
      properties:
        api_key_secret:
          oneOf:
          - $ref: "#/components/schemas/SecretName"
            description: >-
              The stored secret that holds Brave's key, or for SearXNG the whole
              `Authorization` header.
          - type: "null"
        kind:
          $ref: "#/components/schemas/SearchKind"
        url:
          description: >-
            The whole address, such as `https://searx.example.com/search`. Brave has a
            default.
          type:
          - string
          - "null"
      required:
      - kind
      type: object
    Webhook:
      properties:
        enabled:
          description: An answer of 410 sets it to false.
          type: boolean
        format:
          $ref: "#/components/schemas/WebhookFormat"
        secret:
          $ref: "#/components/schemas/SecretName"
          description: "The stored secret that holds the signing key: `whsec_` and 24 to 64 bytes in base64."
        types:
          description: Event types. `task.*` is every type that starts so, and `*` is all.
          items:
            $ref: "#/components/schemas/TypePattern"
          type: array
        url:
          description: HTTPS, unless it lies in the tenant's `private_ranges`.
          type: string
      required:
      - url
      - types
      - secret
      type: object
    WebhookAnswer:
      oneOf:
      - $ref: "#/components/schemas/Reception"
      - description: To Slack, when it tries the address.
        properties:
          challenge:
            type: string
        required:
        - challenge
        type: object
    WebhookFormat:
      enum:
      - json
      - slack
      type: string
    WebhookTrigger:
      properties:
        secret:
          $ref: "#/components/schemas/SecretName"
          description: >-
            The stored secret that deliveries are signed with, by the Standard Webhooks
            specification.
      required:
      - secret
      type: object
    WebhookView:
      allOf:
      - $ref: "#/components/schemas/Webhook"
      - properties:
          id:
            type: string
        required:
        - id
        type: object
    Week:
      description: The tickets that came in one week for one repository, as they stand now.
      properties:
        cost_microcents:
          $ref: "#/components/schemas/Microcents"
          description: Of all the tickets, merged or not.
        median_seconds_to_pull_request:
          description: From the ticket to the first push.
          format: int64
          minimum: 0
          type:
          - integer
          - "null"
        median_seconds_waiting:
          description: Of each ticket's waits for people, together.
          format: int64
          minimum: 0
          type:
          - integer
          - "null"
        merged:
          format: int64
          minimum: 0
          type: integer
        merged_unedited:
          description: Those to whose branch nobody else pushed.
          format: int64
          minimum: 0
          type: integer
        repo:
          $ref: "#/components/schemas/RepoName"
        reverted:
          description: >-
            Those for which the server opened a revert, since they turned the default
            branch red.
          format: int64
          minimum: 0
          type: integer
        tickets:
          format: int64
          minimum: 0
          type: integer
        week:
          description: Its Monday, in UTC.
          format: date
          type: string
      required:
      - week
      - repo
      - tickets
      - merged
      - merged_unedited
      - reverted
      - cost_microcents
      type: object
    WorkerKeyView:
      properties:
        key:
          description: Shown only now.
          type: string
      required:
      - key
      type: object
    WorkerView:
      properties:
        busy:
          $ref: "#/components/schemas/Capacity"
        capacity:
          $ref: "#/components/schemas/Capacity"
        labels:
          items:
            $ref: "#/components/schemas/Name"
          type: array
          uniqueItems: true
        name:
          type: string
        remote:
          description: False for the leading server's own pool.
          type: boolean
        status:
          enum:
          - ready
          - draining
          - out_of_touch
          type: string
        tenant:
          oneOf:
          - $ref: "#/components/schemas/Name"
            description: That it is reserved for.
          - type: "null"
      required:
      - name
      - remote
      - status
      - labels
      - capacity
      - busy
      type: object
    WorkflowInput:
      properties:
        default: {}
        description:
          type:
          - string
          - "null"
        name:
          type: string
        required:
          type: boolean
        type:
          $ref: "#/components/schemas/InputType"
        validation:
          $ref: "#/components/schemas/Validation"
      required:
      - name
      - type
      type: object
    WorkflowRunSummary:
      allOf:
      - $ref: "#/components/schemas/Money"
      - properties:
          created_at:
            format: date-time
            type: string
          created_by:
            $ref: "#/components/schemas/Actor"
          error:
            oneOf:
            - $ref: "#/components/schemas/Failure"
            - type: "null"
          id:
            $ref: "#/components/schemas/TaskId"
          metadata:
            type: object
          status:
            $ref: "#/components/schemas/Status"
          title:
            type: string
          updated_at:
            format: date-time
            type: string
          version:
            description: Of the workflow, as the run began with it.
            format: int32
            minimum: 0
            type: integer
          waiting_on:
            oneOf:
            - $ref: "#/components/schemas/Waiting"
            - type: "null"
          workflow:
            $ref: "#/components/schemas/Name"
        required:
        - id
        - workflow
        - version
        - title
        - status
        - metadata
        - created_by
        - created_at
        - updated_at
        type: object
      description: A workflow run is also a task, with the same id.
    WorkflowRunView:
      allOf:
      - $ref: "#/components/schemas/WorkflowRunSummary"
      - properties:
          graph:
            items:
              $ref: "#/components/schemas/GraphNode"
            type: array
          inputs:
            description: With their defaults, and the secret ones masked.
            type: object
          nodes:
            additionalProperties:
              $ref: "#/components/schemas/NodeView"
            description: By id.
            propertyNames:
              type: string
            type: object
          outputs:
            description: By `output` node.
            type: object
        required:
        - inputs
        - outputs
        - nodes
        - graph
        type: object
    WorkflowSummary:
      allOf:
      - $ref: "#/components/schemas/VersionView"
      - properties:
          description:
            type:
            - string
            - "null"
          id:
            $ref: "#/components/schemas/Name"
          inputs:
            items:
              $ref: "#/components/schemas/WorkflowInput"
            type: array
          name:
            type:
            - string
            - "null"
          next_run_at:
            description: Of a schedule.
            format: date-time
            type:
            - string
            - "null"
          tags:
            items:
              type: string
            type: array
          trigger:
            $ref: "#/components/schemas/Trigger"
          webhook_path:
            description: Of a webhook trigger.
            type:
            - string
            - "null"
        required:
        - id
        - tags
        - inputs
        - trigger
        type: object
    WorkflowView:
      allOf:
      - $ref: "#/components/schemas/WorkflowSummary"
      - properties:
          graph:
            items:
              $ref: "#/components/schemas/GraphNode"
            type: array
          metadata: {}
          source:
            description: The file, byte for byte.
            type: string
        required:
        - graph
        - source
        type: object
  securitySchemes:
    bearer:
      description: An API key or a token.
      scheme: bearer
      type: http
info:
  description: >-
    Each operation's security requirement names the least role that may call it.
    Unknown fields in a request are refused. Clients must tolerate new fields, reasons,
    codes and event types.
  license:
    identifier: Apache-2.0
    name: Apache-2.0
  title: Taskyard
  version: "0.1.0"
openapi: "3.1.0"
paths:
  /healthz:
    get:
      operationId: health
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Alive"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: Whether the process is up.
      tags:
      - server
  /internal/loop-runs:
    post:
      operationId: submit_ticket
      parameters:
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewRun"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - intake
      summary: >-
        Hand over a ticket. One that has a live run gets that run, updated if its text
        has changed.
      tags:
      - loop runs
  "/internal/loop-runs/{tenant}/{source}":
    post:
      operationId: receive_webhook
      parameters:
      - in: path
        name: tenant
        required: true
        schema:
          type: string
      - in: path
        name: source
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WebhookAnswer"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: Take a ticket system's own payload, with its own signature in place of a key.
      tags:
      - sources
  "/internal/workflow-runs/{tenant}/{workflow}":
    post:
      description: A `webhook-id` that comes again gets the first answer.
      operationId: trigger_workflow
      parameters:
      - in: path
        name: tenant
        required: true
        schema:
          type: string
      - in: path
        name: workflow
        required: true
        schema:
          type: string
      - in: header
        name: webhook-id
        required: true
        schema:
          type: string
      - in: header
        name: webhook-timestamp
        required: true
        schema:
          type: string
      - in: header
        name: webhook-signature
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/RunRequest"
              - type: "null"
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowRunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: >-
        Run a workflow whose trigger is `webhook`. The request is signed by the
        Standard Webhooks specification.
      tags:
      - workflows
  /mcp:
    post:
      operationId: speak_mcp
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: object
        description: A JSON-RPC message.
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                type: object
        "202": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: "Speak MCP over streamable HTTP, without sessions: file and follow tasks, and run each workflow as a tool."
      tags:
      - mcp
  /metrics:
    get:
      operationId: metrics
      parameters: []
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: Metrics, in Prometheus's text format.
      tags:
      - server
  /openapi.json:
    get:
      operationId: openapi
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                type: object
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: This document.
      tags:
      - server
  /readyz:
    get:
      operationId: readiness
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Alive"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: Whether writes that are sent to this server can commit.
      tags:
      - server
  /v1/agents:
    get:
      operationId: list_agents
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_AgentView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the agents.
      tags:
      - agents
  "/v1/agents/{id}":
    delete:
      operationId: delete_agent
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete an agent that no live task is assigned to.
      tags:
      - agents
    get:
      operationId: get_agent
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AgentView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show an agent.
      tags:
      - agents
    put:
      operationId: put_agent
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Agent"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Agent"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AgentView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AgentView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Create or replace an agent. Running tasks keep their prompt and model, and get
        its new grants.
      tags:
      - agents
  "/v1/agents/{id}/bank":
    get:
      operationId: get_bank
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BankView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show the versions of an agent's harness, with their lineage and scores.
      tags:
      - bank
  "/v1/agents/{id}/bank/rollback":
    post:
      operationId: roll_back
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BankView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Give the agent the harness that it had before its present one.
      tags:
      - bank
  "/v1/agents/{id}/bank/rounds":
    post:
      operationId: start_round
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/NewRound"
              - type: "null"
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Start a round. It is a task, whose `output` lists the candidates. A winner's
        promotion becomes an approval.
      tags:
      - bank
  "/v1/agents/{id}/bank/{version}/promote":
    post:
      operationId: propose_version
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: path
        name: version
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Ask for the promotion of a version that has won, such as one whose first
        approval was rejected.
      tags:
      - bank
  "/v1/agents/{id}/record":
    get:
      operationId: get_track_record
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TrackRecordView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show an agent's track record.
      tags:
      - agents
  "/v1/agents/{id}/restore":
    post:
      operationId: restore_agent
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AgentView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AgentView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Make a built-in agent what it is in a new tenant, whether it was edited or
        deleted.
      tags:
      - agents
  /v1/apply:
    post:
      operationId: apply
      parameters:
      - description: Say what would change, and change nothing.
        in: query
        name: dry_run
        required: false
        schema:
          type: boolean
      - description: >-
          Delete what a section that is given leaves out. The built-in agents and a
          squad's stay.
        in: query
        name: prune
        required: false
        schema:
          type: boolean
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Manifest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Applied"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: "Store settings and definitions together: all of them, or none if one is refused."
      tags:
      - settings
  /v1/approvals:
    get:
      operationId: list_approvals
      parameters:
      - description: Comma-separated.
        in: query
        name: status
        required: false
        schema:
          type: string
      - in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: run_id
        required: false
        schema:
          format: uuid
          type: string
      - description: Which come first. By default, the oldest.
        in: query
        name: order
        required: false
        schema:
          description: Which come first.
          enum:
          - oldest
          - newest
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_ApprovalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List approvals.
      tags:
      - approvals
  "/v1/approvals/{id}":
    get:
      operationId: get_approval
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApprovalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show an approval, with the exact action that it is about.
      tags:
      - approvals
  "/v1/approvals/{id}/approve":
    post:
      description: >-
        Deciding takes an approver. A member decides only what their own session asks
        because of its own `autonomy`.
      operationId: approve
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/Consent"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApprovalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Let exactly this action happen, once. The first decision wins, and a later one
        gets 409.
      tags:
      - approvals
  "/v1/approvals/{id}/reject":
    post:
      operationId: reject
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/Remark"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApprovalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Refuse the action. An agent is told so, with the comment; a run ends; a task
        that is out of budget fails.
      tags:
      - approvals
  "/v1/approvals/{id}/request-changes":
    post:
      operationId: request_changes
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ChangeRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApprovalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Send a tool call or a push back to the agent, with what to change.
      tags:
      - approvals
  /v1/audit:
    get:
      operationId: list_audit
      parameters:
      - description: >-
          The `seq` of the last event seen. Without it, a list starts at the oldest event
          and a live feed starts now.
        in: query
        name: after
        required: false
        schema:
          format: int64
          minimum: 0
          type: integer
      - description: Comma-separated. `task.*` is every type that starts so.
        in: query
        name: types
        required: false
        schema:
          type: string
      - in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: run_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: session_id
        required: false
        schema:
          format: uuid
          type: string
      - description: Which come first. By default, the oldest.
        in: query
        name: order
        required: false
        schema:
          description: Which come first.
          enum:
          - oldest
          - newest
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_Event"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        List decisions, changes of configuration and settlements. Retention never
        removes them.
      tags:
      - events
  /v1/backtests:
    post:
      operationId: start_backtest
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewBacktest"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Start a backtest. It is a task of the type `backtest`, and is listed and
        cancelled as one.
      tags:
      - backtests
  /v1/backtests/quote:
    post:
      operationId: quote_backtest
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewBacktest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Quote"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Say what a backtest can cost at most, and start nothing.
      tags:
      - backtests
  "/v1/backtests/{id}":
    get:
      operationId: get_backtest
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BacktestView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a backtest's report, as far as it has come.
      tags:
      - backtests
  "/v1/backtests/{id}/cases":
    post:
      operationId: keep_cases
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/CaseView"
                type: array
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Keep a backtest's cases for the bank, as the developer's. Every fourth is held
        out, and one that is there stays as it is.
      tags:
      - backtests
  "/v1/backtests/{id}/predictions":
    get:
      operationId: get_predictions
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: Its name. It is needed if there are several.
        in: query
        name: contestant
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Download a contestant's changes, as the JSON Lines that SWE-bench's harness
        reads. A run that gave no change has an empty patch.
      tags:
      - backtests
  /v1/board:
    get:
      operationId: count_columns
      parameters:
      - description: >-
          Words that must each be in the title or the ticket's id, in either case, or be
          8 or more of the id's first or last characters.
        in: query
        name: q
        required: false
        schema:
          type: string
      - in: query
        name: type
        required: false
        schema:
          enum:
          - agent
          - loop_run
          - verify
          - publish
          - spec_check
          - integrate
          - sync
          - merge
          - merge_watch
          - revert
          - ticket_update
          - slack_update
          - repo_check
          - renewal
          - workflow_run
          - node
          - session
          - digest
          - proposal
          - round
          - case_check
          - backtest
          - case_search
          - consolidation
          type: string
      - in: query
        name: kind
        required: false
        schema:
          description: >-
            A task's `kind`. All but `task` page nobody, and are rolled up in the daily
            digest.
          enum:
          - task
          - routine
          - digest
          type: string
      - in: query
        name: priority
        required: false
        schema:
          description: From the first served to the last.
          enum:
          - critical
          - high
          - medium
          - low
          type: string
      - in: query
        name: assigned_to
        required: false
        schema:
          type: string
      - in: query
        name: parent_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: forked_from
        required: false
        schema:
          format: uuid
          type: string
      - description: If true, only the tasks that have no parent.
        in: query
        name: top_level
        required: false
        schema:
          type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ColumnCounts"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Count the live tasks in each `column`.
      tags:
      - tasks
  /v1/budget:
    get:
      operationId: get_budget
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AllowanceView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show this month's limit and each provider's quota, and what stands against them.
      tags:
      - settings
  /v1/cases:
    get:
      operationId: list_cases
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_CaseView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the cases.
      tags:
      - bank
  "/v1/cases/{id}":
    delete:
      operationId: delete_case
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a case.
      tags:
      - bank
    get:
      operationId: get_case
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CaseView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a case.
      tags:
      - bank
    put:
      operationId: put_case
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewCase"
          application/yaml:
            schema:
              $ref: "#/components/schemas/NewCase"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CaseView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CaseView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Create or replace an evaluation case.
      tags:
      - bank
  /v1/catalogue:
    get:
      operationId: list_catalogue
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_CatalogueEntry"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the workflows that the squads publish.
      tags:
      - squads
  "/v1/consolidations/{id}/undo":
    post:
      operationId: undo_consolidation
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Undone"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: "Undo a task of the type `consolidation`: its notes come back from the archive."
      tags:
      - memory
  /v1/diagnostics:
    get:
      description: >-
        It makes one small request to the model, which belongs to no tenant and is in
        no budget.
      operationId: diagnose
      parameters:
      - description: "`provider/model`. By default the `default` tenant's model."
        in: query
        name: model
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Diagnostics"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: Try the database, git, the sandbox and a model, and look for workers.
      tags:
      - server
  /v1/events:
    get:
      operationId: list_events
      parameters:
      - description: >-
          The `seq` of the last event seen. Without it, a list starts at the oldest event
          and a live feed starts now.
        in: query
        name: after
        required: false
        schema:
          format: int64
          minimum: 0
          type: integer
      - description: Comma-separated. `task.*` is every type that starts so.
        in: query
        name: types
        required: false
        schema:
          type: string
      - in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: run_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: session_id
        required: false
        schema:
          format: uuid
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_Event"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List events, oldest first.
      tags:
      - events
  /v1/events/stream:
    get:
      operationId: open_stream
      parameters:
      - description: >-
          The `seq` of the last event seen. Without it, a list starts at the oldest event
          and a live feed starts now.
        in: query
        name: after
        required: false
        schema:
          format: int64
          minimum: 0
          type: integer
      - description: Comma-separated. `task.*` is every type that starts so.
        in: query
        name: types
        required: false
        schema:
          type: string
      - in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: run_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: session_id
        required: false
        schema:
          format: uuid
          type: string
      - description: Adds `agent.token` frames, whatever `types` says.
        in: query
        name: tokens
        required: false
        schema:
          type: boolean
      - description: Likewise `check.output` frames, with what `setup` and `verify` commands print.
        in: query
        name: output
        required: false
        schema:
          type: boolean
      - description: In place of the header.
        in: query
        name: ticket
        required: false
        schema:
          type: string
      - in: header
        name: Last-Event-ID
        required: false
        schema:
          format: int64
          minimum: 0
          type:
          - integer
          - "null"
      responses:
        "200":
          content:
            text/event-stream:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Follow the feed as server-sent events. Each has its `seq` as its id, and
        `Last-Event-ID` outranks `after`.
      tags:
      - events
  /v1/events/tickets:
    post:
      operationId: create_ticket
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/FeedTicket"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Make a ticket that opens the feed once, as `?ticket=`, for a browser that
        cannot send the header.
      tags:
      - events
  /v1/events/ws:
    get:
      description: |-
        It closes with 1001 when the server shuts down, with 1008 when its credential ends, and with 4410 when
        retention has removed events that it had yet to send.
      operationId: open_socket
      parameters:
      - description: >-
          The `seq` of the last event seen. Without it, a list starts at the oldest event
          and a live feed starts now.
        in: query
        name: after
        required: false
        schema:
          format: int64
          minimum: 0
          type: integer
      - description: Comma-separated. `task.*` is every type that starts so.
        in: query
        name: types
        required: false
        schema:
          type: string
      - in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: run_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: session_id
        required: false
        schema:
          format: uuid
          type: string
      - description: Adds `agent.token` frames, whatever `types` says.
        in: query
        name: tokens
        required: false
        schema:
          type: boolean
      - description: Likewise `check.output` frames, with what `setup` and `verify` commands print.
        in: query
        name: output
        required: false
        schema:
          type: boolean
      - description: In place of the header.
        in: query
        name: ticket
        required: false
        schema:
          type: string
      responses:
        "101": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: "Follow the feed over a WebSocket: one event to a text frame, exactly as listed."
      tags:
      - events
  /v1/evolve/runs:
    post:
      operationId: run_goal_once
      parameters:
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Goal"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Run a goal that is not kept.
      tags:
      - evolve
  /v1/evolve/stop:
    delete:
      operationId: release_evolve
      parameters: []
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Let evolve go on. Only the operator can remove a `STOP` file.
      tags:
      - evolve
    get:
      operationId: get_evolve_stop
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EvolveStopView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show whether evolve is stopped, and by whom.
      tags:
      - evolve
    put:
      operationId: stop_evolve
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/StopRequest"
              - type: "null"
          application/yaml:
            schema:
              oneOf:
              - $ref: "#/components/schemas/StopRequest"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EvolveStopView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EvolveStopView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Halt goals' runs and the bank's rounds at their next step, and start none.
        Other work goes on.
      tags:
      - evolve
  /v1/executors:
    get:
      operationId: list_executors
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_ExecutorView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        List the outside agents that the operator has defined. Our own loop,
        `internal`, is always there besides.
      tags:
      - agents
  /v1/goals:
    get:
      operationId: list_goals
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_GoalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the goals.
      tags:
      - evolve
  "/v1/goals/{id}":
    delete:
      operationId: delete_goal
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a goal.
      tags:
      - evolve
    get:
      operationId: get_goal
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GoalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a goal.
      tags:
      - evolve
    put:
      operationId: put_goal
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Goal"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Goal"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GoalView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GoalView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Create or replace a goal. A change to what it asks for makes it due again.
      tags:
      - evolve
  "/v1/goals/{id}/run":
    post:
      operationId: run_goal
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Turn a goal into a loop run now, whether or not it is due.
      tags:
      - evolve
  /v1/handovers:
    post:
      operationId: hand_over
      parameters:
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewHandover"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: "Hand over a pull request: to mend its CI, to address its review, or only to get its proof."
      tags:
      - loop runs
  /v1/images:
    post:
      operationId: add_image
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ImageView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - intake
      summary: >-
        Store a PNG, JPEG, GIF or WebP image. The same bytes get the same id. One that
        nothing names within a day is removed.
      tags:
      - tasks
  "/v1/images/{id}":
    get:
      operationId: get_image
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            image/*: {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Download an image.
      tags:
      - tasks
  /v1/keys:
    get:
      operationId: list_keys
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_KeyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: List the keys that have not been revoked.
      tags:
      - access
    post:
      operationId: create_key
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewKey"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/KeyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Make an API key. It is shown once.
      tags:
      - access
  "/v1/keys/{id}":
    delete:
      operationId: revoke_key
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Revoke a key, with its tokens and its open feeds.
      tags:
      - access
  /v1/ledger:
    get:
      operationId: list_calls
      parameters:
      - description: The first UTC day.
        in: query
        name: from
        required: false
        schema:
          format: date
          type: string
      - description: The last, included.
        in: query
        name: to
        required: false
        schema:
          format: date
          type: string
      - description: The task that made the call, not its ancestors.
        in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: agent
        required: false
        schema:
          type: string
      - description: "Comma-separated: `held`, `settled`, `released`, `unconfirmed`."
        in: query
        name: state
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_CallView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        List the requests to models, newest first. Retries and summaries have rows of
        their own.
      tags:
      - money
  "/v1/ledger/{id}/settle":
    post:
      operationId: settle_call
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Settlement"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CallView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Say what an unconfirmed call really cost. The audit trail records it.
      tags:
      - money
  /v1/loop-runs:
    get:
      operationId: list_runs
      parameters:
      - description: Comma-separated.
        in: query
        name: status
        required: false
        schema:
          type: string
      - in: query
        name: repo
        required: false
        schema:
          type: string
      - description: >-
          As on the board. `needs_person` finds those that wait for somebody, whatever
          their status.
        in: query
        name: column
        required: false
        schema:
          $ref: "#/components/schemas/BoardColumn"
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List loop runs, newest first.
      tags:
      - loop runs
  "/v1/loop-runs/{id}":
    get:
      operationId: get_run
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a loop run.
      tags:
      - loop runs
  "/v1/loop-runs/{id}/cancel":
    post:
      operationId: cancel_run
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Cancel a loop run. No push starts afterwards.
      tags:
      - loop runs
  "/v1/loop-runs/{id}/receipt":
    get:
      operationId: get_receipt
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReceiptView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Get the signed receipt for a run's latest verified commit.
      tags:
      - loop runs
  "/v1/loop-runs/{id}/retry":
    post:
      operationId: retry_run
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/Revival"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Revive a run that is blocked, or that ended without a change.
      tags:
      - loop runs
  /v1/mcp-servers:
    get:
      operationId: list_mcp_servers
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_McpServerView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: List the MCP servers.
      tags:
      - mcp
  "/v1/mcp-servers/{id}":
    delete:
      operationId: delete_mcp_server
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete an MCP server of which no agent has a tool.
      tags:
      - mcp
    get:
      operationId: get_mcp_server
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/McpServerView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Show an MCP server and its tools. Only admins may, since a URL can be a
        credential.
      tags:
      - mcp
    put:
      operationId: put_mcp_server
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/McpEndpoint"
          application/yaml:
            schema:
              $ref: "#/components/schemas/McpEndpoint"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/McpServerView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/McpServerView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Register an MCP server. It is asked for its tools now, and again only when it
        is stored again.
      tags:
      - mcp
  /v1/me:
    get:
      operationId: get_me
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Me"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show whose the credential is.
      tags:
      - access
  /v1/memory:
    get:
      operationId: list_memory
      parameters:
      - description: "`shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`. By default `shared`, or for a search all of them."
        in: query
        name: shelf
        required: false
        schema:
          type: string
      - description: >-
          Finds the notes that have any of these words, in any of their English forms.
          The best come first, on one page.
        in: query
        name: q
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_Note"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List a shelf's notes, or search them.
      tags:
      - memory
  "/v1/memory/{key}":
    delete:
      operationId: delete_note
      parameters:
      - in: path
        name: key
        required: true
        schema:
          type: string
      - description: "`shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`. By default `shared`, or for a search all of them."
        in: query
        name: shelf
        required: false
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Delete a note with all its versions.
      tags:
      - memory
    get:
      operationId: get_note
      parameters:
      - in: path
        name: key
        required: true
        schema:
          type: string
      - description: "`shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`. By default `shared`, or for a search all of them."
        in: query
        name: shelf
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Note"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a note's latest version.
      tags:
      - memory
    put:
      operationId: put_note
      parameters:
      - in: path
        name: key
        required: true
        schema:
          type: string
      - description: "`shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`. By default `shared`, or for a search all of them."
        in: query
        name: shelf
        required: false
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NoteContent"
          application/yaml:
            schema:
              $ref: "#/components/schemas/NoteContent"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Note"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Note"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Save a note as its next version. Any shelf but `shared` takes an admin. Write a
        slash in the key as `%2F`.
      tags:
      - memory
  "/v1/memory/{key}/versions":
    get:
      operationId: list_note_versions
      parameters:
      - in: path
        name: key
        required: true
        schema:
          type: string
      - description: "`shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`. By default `shared`, or for a search all of them."
        in: query
        name: shelf
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_Note"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        List the kept versions of a note, newest first. Only shared entries keep more
        than one.
      tags:
      - memory
  /v1/overview:
    get:
      operationId: get_overview
      parameters:
      - description: How many, this one included. 12 by default.
        in: query
        name: weeks
        required: false
        schema:
          format: int64
          maximum: 53
          minimum: 1
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Overview"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Count what became of the tickets, by the week in which they came and by
        repository.
      tags:
      - loop runs
  /v1/policies:
    get:
      operationId: list_policies
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_PolicyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the core policies.
      tags:
      - memory
  "/v1/policies/{id}":
    delete:
      operationId: delete_policy
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a core policy.
      tags:
      - memory
    get:
      operationId: get_policy
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PolicyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a core policy.
      tags:
      - memory
    put:
      operationId: put_policy
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CorePolicy"
          application/yaml:
            schema:
              $ref: "#/components/schemas/CorePolicy"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PolicyView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PolicyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Create or replace a core policy. It is in the prompt of every task that starts
        from now on.
      tags:
      - memory
  /v1/proof-key:
    get:
      operationId: get_proof_key
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProofKeyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Get the public key that checks this tenant's receipts.
      tags:
      - loop runs
  /v1/providers:
    get:
      operationId: list_providers
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_ProviderView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the tenant's own providers.
      tags:
      - providers
  "/v1/providers/{id}":
    delete:
      operationId: delete_provider
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a provider that no setting, agent or live task names.
      tags:
      - providers
    get:
      operationId: get_provider
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProviderView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show one of the tenant's own providers.
      tags:
      - providers
    put:
      operationId: put_provider
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Provider"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Provider"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProviderView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProviderView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Bring a model provider with the tenant's own key, or replace its entry.
      tags:
      - providers
  /v1/repos:
    get:
      operationId: list_repos
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_RepoView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the repositories.
      tags:
      - repositories
  "/v1/repos/{owner}/{name}":
    delete:
      operationId: delete_repo
      parameters:
      - in: path
        name: owner
        required: true
        schema:
          type: string
      - in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Forget a repository that no live task works on.
      tags:
      - repositories
    get:
      operationId: get_repo
      parameters:
      - in: path
        name: owner
        required: true
        schema:
          type: string
      - in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RepoView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a repository.
      tags:
      - repositories
    put:
      operationId: put_repo
      parameters:
      - in: path
        name: owner
        required: true
        schema:
          type: string
      - in: path
        name: name
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Repo"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Repo"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RepoView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RepoView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Register a repository, or replace its entry.
      tags:
      - repositories
  "/v1/repos/{owner}/{name}/check":
    post:
      description: |-
        Its `output` is `{passed, checks, proposals}`. Each check names the hosts that `allowed_domains` lacks, and each
        proposal has the `setup` and `verify` lines that one `source` among the repository's files suggests.
      operationId: check_repo
      parameters:
      - in: path
        name: owner
        required: true
        schema:
          type: string
      - in: path
        name: name
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/RepoCheck"
              - type: "null"
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        File a task that proves clone, push rights, the forge's API, `setup` and a
        green baseline. It calls no model.
      tags:
      - repositories
  /v1/schedules:
    get:
      operationId: list_schedules
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_ScheduleView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the schedules, each with its next firing.
      tags:
      - schedules
  "/v1/schedules/{id}":
    delete:
      operationId: delete_schedule
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a schedule that an agent made for itself.
      tags:
      - schedules
    get:
      operationId: get_schedule
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ScheduleView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a schedule.
      tags:
      - schedules
  "/v1/schedules/{id}/pause":
    post:
      operationId: pause_schedule
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ScheduleView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Stop a schedule from firing. An upgrade keeps the pause.
      tags:
      - schedules
  "/v1/schedules/{id}/resume":
    post:
      operationId: resume_schedule
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ScheduleView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Let a schedule fire again, from its next slot on.
      tags:
      - schedules
  "/v1/schedules/{id}/run":
    post:
      operationId: run_schedule
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: File a schedule's task now, unless its last one is live. Its next slot stays.
      tags:
      - schedules
  /v1/secrets:
    get:
      operationId: list_secrets
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_SecretView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: List the secrets' names and hosts.
      tags:
      - secrets
  "/v1/secrets/{name}":
    delete:
      operationId: delete_secret
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a secret that no repository, agent, provider or webhook names.
      tags:
      - secrets
    get:
      operationId: get_secret
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SecretView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Show a secret's name and hosts.
      tags:
      - secrets
    put:
      operationId: put_secret
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSecret"
          application/yaml:
            schema:
              $ref: "#/components/schemas/NewSecret"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SecretView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SecretView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Store a secret, encrypted. Its value can never be read again.
      tags:
      - secrets
  /v1/sessions:
    get:
      operationId: list_sessions
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_SessionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List sessions, newest first.
      tags:
      - sessions
    post:
      operationId: create_session
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSession"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Start a chat with one agent.
      tags:
      - sessions
  "/v1/sessions/{id}":
    get:
      operationId: get_session
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a session.
      tags:
      - sessions
    patch:
      operationId: edit_session
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/SessionEdit"
          application/yaml:
            schema:
              $ref: "#/components/schemas/SessionEdit"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Rename a session, or change its budget.
      tags:
      - sessions
  "/v1/sessions/{id}/cancel":
    post:
      operationId: cancel_turn
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Cancel the live turn. The session can take another.
      tags:
      - sessions
  "/v1/sessions/{id}/export":
    post:
      operationId: export_session
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/yaml:
              schema:
                type: object
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Write the session's completed turns as a workflow, which can be stored and run
        unchanged.
      tags:
      - sessions
  "/v1/sessions/{id}/messages":
    get:
      operationId: list_session_messages
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_MessageView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        List a session's transcript, oldest first. Each reply has its model, its tokens
        and its cost.
      tags:
      - sessions
  "/v1/sessions/{id}/turns":
    post:
      operationId: add_turn
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewTurn"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Say something. The answer is the turn's task; while another turn is live, it is
        409.
      tags:
      - sessions
  /v1/settings:
    get:
      operationId: get_settings
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Settings"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show the tenant's settings.
      tags:
      - settings
    patch:
      operationId: patch_settings
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Settings"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Settings"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Settings"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Change the settings with a JSON merge patch. Null restores a default.
      tags:
      - settings
  /v1/sign-in:
    get:
      operationId: get_sign_in
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SignInWays"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: Show whether there is single sign-on.
      tags:
      - access
    post:
      operationId: sign_in_by_link
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/LinkCode"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: Exchange a link's code for a token, which lasts a week.
      tags:
      - access
  /v1/sign-in/links:
    post:
      operationId: create_link
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SignInLink"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Make a link that signs a browser in to the dashboard once, as the caller. A
        restart of the server ends it.
      tags:
      - access
  /v1/sign-in/oidc:
    post:
      operationId: sign_in_by_oidc
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/OidcCode"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: Exchange the OIDC issuer's authorization code for a token.
      tags:
      - access
  /v1/sign-out:
    post:
      operationId: sign_out
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: End the caller's token, with those that it was made from and those made from it.
      tags:
      - access
  /v1/sources:
    get:
      operationId: list_sources
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_SourceView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the sources.
      tags:
      - sources
  "/v1/sources/{id}":
    delete:
      operationId: delete_source
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a source. Its live runs go on, and their tickets are told nothing more.
      tags:
      - sources
    get:
      operationId: get_source
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SourceView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a source.
      tags:
      - sources
    put:
      operationId: put_source
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Source"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Source"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SourceView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SourceView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Let a ticket system or Slack start loop runs. The answer says how to set up its
        webhook and its token.
      tags:
      - sources
  "/v1/sources/{id}/deliveries":
    get:
      operationId: list_source_deliveries
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: "Comma-separated: `started`, `duplicate`, `updated`, `ignored`."
        in: query
        name: outcome
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_SourceDelivery"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List what a source has sent, newest first, and why each was acted on or ignored.
      tags:
      - sources
  "/v1/sources/{id}/manifest":
    get:
      operationId: get_manifest
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                type: object
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Show the manifest from which Slack makes the app for a source of this id. The
        source need not exist, since it takes the app's secrets.
      tags:
      - sources
  /v1/spend:
    get:
      operationId: get_spend
      parameters:
      - description: "Comma-separated: `day` (the default), `agent`, `model`, `task`."
        in: query
        name: group_by
        required: false
        schema:
          type: string
      - description: >-
          By default as `Accept` says. A CSV file has every row, and takes no `limit` or
          `cursor`.
        in: query
        name: format
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
      - description: The first UTC day.
        in: query
        name: from
        required: false
        schema:
          format: date
          type: string
      - description: The last, included.
        in: query
        name: to
        required: false
        schema:
          format: date
          type: string
      - description: The task that made the call, not its ancestors.
        in: query
        name: task_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: agent
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_SpendView"
            text/csv:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Sum what has been spent, in the order of the groups.
      tags:
      - money
  /v1/spend/pull-requests:
    get:
      operationId: get_pull_request_spend
      parameters:
      - description: The first UTC day.
        in: query
        name: from
        required: false
        schema:
          format: date
          type: string
      - description: The last, included.
        in: query
        name: to
        required: false
        schema:
          format: date
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PullRequestSpend"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Sum the whole cost of the loop runs that ended on these days, merged or stopped.
      tags:
      - money
  /v1/squads:
    get:
      operationId: list_squads
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_SquadView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the squads.
      tags:
      - squads
    post:
      operationId: install_squad
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/gzip:
            schema:
              items:
                format: int32
                minimum: 0
                type: integer
              type: array
        description: The bundle, as a gzipped tar.
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SquadView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SquadView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Install a squad, or upgrade the one of that name. A bad bundle gets every fault
        at once, and changes nothing.
      tags:
      - squads
  "/v1/squads/{name}":
    delete:
      operationId: remove_squad
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Remove a squad with its agents and schedules, once they have no live task.
        Their notes stay.
      tags:
      - squads
    get:
      operationId: get_squad
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SquadView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a squad.
      tags:
      - squads
  "/v1/squads/{name}/onboarding":
    post:
      operationId: onboard
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Start a chat in which the squad's first agent takes you through its set-up.
        That agent speaks first.
      tags:
      - squads
  "/v1/squads/{name}/workflows/{id}/dispatch":
    post:
      operationId: dispatch
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewDispatch"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Check the inputs of a squad's workflow, and file a task for its agent.
      tags:
      - squads
  /v1/stop:
    delete:
      operationId: release_stop
      parameters: []
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      - bearer:
        - operator
      summary: >-
        Let work go on from where it stopped. A tenant cannot release the operator's
        switch.
      tags:
      - stop
    get:
      operationId: get_stop
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/StopView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      - bearer:
        - operator
      summary: Show whether work is stopped, and by whom.
      tags:
      - stop
    put:
      operationId: engage_stop
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/StopRequest"
              - type: "null"
          application/yaml:
            schema:
              oneOf:
              - $ref: "#/components/schemas/StopRequest"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/StopView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/StopView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      - bearer:
        - operator
      summary: Halt all work at its next step. Tasks can still be filed, and wait.
      tags:
      - stop
  /v1/tasks:
    get:
      operationId: list_tasks
      parameters:
      - description: Comma-separated.
        in: query
        name: status
        required: false
        schema:
          type: string
      - in: query
        name: column
        required: false
        schema:
          $ref: "#/components/schemas/BoardColumn"
      - description: >-
          Words that must each be in the title or the ticket's id, in either case, or be
          8 or more of the id's first or last characters.
        in: query
        name: q
        required: false
        schema:
          type: string
      - in: query
        name: type
        required: false
        schema:
          enum:
          - agent
          - loop_run
          - verify
          - publish
          - spec_check
          - integrate
          - sync
          - merge
          - merge_watch
          - revert
          - ticket_update
          - slack_update
          - repo_check
          - renewal
          - workflow_run
          - node
          - session
          - digest
          - proposal
          - round
          - case_check
          - backtest
          - case_search
          - consolidation
          type: string
      - in: query
        name: kind
        required: false
        schema:
          description: >-
            A task's `kind`. All but `task` page nobody, and are rolled up in the daily
            digest.
          enum:
          - task
          - routine
          - digest
          type: string
      - in: query
        name: priority
        required: false
        schema:
          description: From the first served to the last.
          enum:
          - critical
          - high
          - medium
          - low
          type: string
      - in: query
        name: assigned_to
        required: false
        schema:
          type: string
      - in: query
        name: parent_id
        required: false
        schema:
          format: uuid
          type: string
      - in: query
        name: forked_from
        required: false
        schema:
          format: uuid
          type: string
      - description: If true, only the tasks that have no parent.
        in: query
        name: top_level
        required: false
        schema:
          type: boolean
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      - description: Any number of these, such as `metadata.team=web`.
        in: query
        name: metadata.KEY
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List tasks, newest first.
      tags:
      - tasks
    post:
      operationId: create_task
      parameters:
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewTask"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: File a task.
      tags:
      - tasks
  "/v1/tasks/{id}":
    get:
      operationId: get_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a task.
      tags:
      - tasks
    patch:
      operationId: edit_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TaskEdit"
          application/yaml:
            schema:
              $ref: "#/components/schemas/TaskEdit"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Edit a live task, assign it, or change its budget.
      tags:
      - tasks
  "/v1/tasks/{id}/cancel":
    post:
      operationId: cancel_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Cancel a task and its descendants. Nothing starts afterwards.
      tags:
      - tasks
  "/v1/tasks/{id}/comments":
    get:
      operationId: list_comments
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_Comment"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List a task's comments, oldest first.
      tags:
      - tasks
    post:
      operationId: add_comment
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewComment"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Comment"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Comment on a task. The agent reads it at its next model call, and does not
        finish with it unread.
      tags:
      - tasks
  "/v1/tasks/{id}/diff":
    get:
      operationId: get_diff
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show all that a task has changed, as a patch.
      tags:
      - tasks
  "/v1/tasks/{id}/files":
    get:
      operationId: list_files
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_ChangedFile"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the files that a task has added, modified or deleted.
      tags:
      - tasks
  "/v1/tasks/{id}/files/{path}":
    get:
      operationId: get_file
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: path
        name: path
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/octet-stream: {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Download a file of a task's workspace. The path may have slashes.
      tags:
      - tasks
  "/v1/tasks/{id}/fork":
    post:
      operationId: fork_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewFork"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        File a task that starts from this one's transcript and files, as they were
        after one of its steps.
      tags:
      - tasks
  "/v1/tasks/{id}/messages":
    get:
      operationId: list_messages
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_MessageView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List a task's transcript, oldest first.
      tags:
      - tasks
  "/v1/tasks/{id}/pause":
    post:
      operationId: pause_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Pause a task and its descendants, each at its next step.
      tags:
      - tasks
  "/v1/tasks/{id}/reopen":
    post:
      operationId: reopen_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/Handover"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Put an ended task back on the queue, with its transcript and its files.
      tags:
      - tasks
  "/v1/tasks/{id}/resume":
    post:
      operationId: resume_task
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/Handover"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TaskView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Lift a pause.
      tags:
      - tasks
  /v1/tenants:
    get:
      operationId: list_tenants
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_TenantView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: List the tenants, with this month's totals.
      tags:
      - tenants
    post:
      operationId: create_tenant
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewTenant"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TenantView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: Create a tenant, with its first admin key and the default agents.
      tags:
      - tenants
  "/v1/tenants/{id}":
    delete:
      operationId: delete_tenant
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: "Delete a tenant: its work is cancelled, its keys die, and its rows and files are removed."
      tags:
      - tenants
    get:
      operationId: get_tenant
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TenantView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: Show a tenant, with this month's totals.
      tags:
      - tenants
    patch:
      operationId: patch_tenant
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Terms"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Terms"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TenantView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: Change a tenant's ceilings, or suspend it, with a JSON merge patch.
      tags:
      - tenants
  "/v1/tenants/{id}/keys":
    post:
      operationId: issue_admin_key
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/KeyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: >-
        Make a new admin key for a tenant that has lost its own. The tenant's feed
        records it.
      tags:
      - tenants
  "/v1/tenants/{id}/worker-key":
    post:
      operationId: issue_worker_key
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkerKeyView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: >-
        Make the key for workers that take only this tenant's work. It replaces the
        last, whose workers are sent away.
      tags:
      - tenants
  /v1/tokens:
    post:
      operationId: create_token
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewToken"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: >-
        Make a JWT that acts as the caller. It dies with the caller's key, and never
        outlives the caller's token.
      tags:
      - access
  /v1/tokens/revoke:
    post:
      operationId: revoke_tokens
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TokenHolder"
        required: true
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        End every token that a user has now, the issuer's own too. Only the issuer can
        keep them from signing in again.
      tags:
      - access
  /v1/webhooks:
    get:
      operationId: list_webhooks
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_WebhookView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: List the webhooks.
      tags:
      - webhooks
  "/v1/webhooks/{id}":
    delete:
      operationId: delete_webhook
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a webhook, with its deliveries.
      tags:
      - webhooks
    get:
      operationId: get_webhook
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WebhookView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Show a webhook. Only admins may, since a URL can be a credential.
      tags:
      - webhooks
    put:
      operationId: put_webhook
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Webhook"
          application/yaml:
            schema:
              $ref: "#/components/schemas/Webhook"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WebhookView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WebhookView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Send the events of some types to a URL from now on, signed by the Standard
        Webhooks specification.
      tags:
      - webhooks
  "/v1/webhooks/{id}/deliveries":
    get:
      operationId: list_deliveries
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: "Comma-separated: `pending`, `delivered`, `failed`."
        in: query
        name: status
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_DeliveryView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: List a webhook's deliveries, newest first.
      tags:
      - webhooks
  /v1/workers:
    get:
      operationId: list_workers
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_WorkerView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - operator
      summary: List the workers.
      tags:
      - server
  /v1/workflow-runs:
    get:
      operationId: list_workflow_runs
      parameters:
      - description: Comma-separated.
        in: query
        name: status
        required: false
        schema:
          type: string
      - in: query
        name: workflow
        required: false
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_WorkflowRunSummary"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List workflow runs, newest first.
      tags:
      - workflows
  "/v1/workflow-runs/{id}":
    get:
      operationId: get_workflow_run
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowRunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a workflow run, with each of its nodes.
      tags:
      - workflows
  "/v1/workflow-runs/{id}/cancel":
    post:
      operationId: cancel_workflow_run
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowRunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Cancel a workflow run and its nodes.
      tags:
      - workflows
  "/v1/workflow-runs/{id}/retry":
    post:
      operationId: retry_workflow_run
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/RetryRequest"
              - type: "null"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowRunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: >-
        Take up a failed run at the node that failed. The nodes that had completed do
        not run again.
      tags:
      - workflows
  /v1/workflows:
    get:
      operationId: list_workflows
      parameters:
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_WorkflowSummary"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List the workflows.
      tags:
      - workflows
  "/v1/workflows/{id}":
    delete:
      operationId: delete_workflow
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204": {}
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: Delete a workflow and its trigger. Its live runs go on.
      tags:
      - workflows
    get:
      operationId: get_workflow
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show a workflow's latest version.
      tags:
      - workflows
    put:
      description: The same text again changes nothing. Runs keep the version that they began with.
      operationId: put_workflow
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: header
        name: If-Match
        schema:
          type: string
      - description: With `*`, nothing that exists is replaced.
        in: header
        name: If-None-Match
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: object
          application/yaml:
            schema:
              type: object
        description: The file, as `/workflow.schema.json` describes it.
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowView"
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - admin
      summary: >-
        Store a workflow file as its next version. A bad file gets every fault at once,
        in `faults`.
      tags:
      - workflows
  "/v1/workflows/{id}/runs":
    post:
      operationId: run_workflow
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: >-
          Holds the answer for up to this many seconds, until the work has ended or needs
          a person.
        in: query
        name: wait
        required: false
        schema:
          format: int64
          maximum: 60
          minimum: 0
          type: integer
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/RunRequest"
              - type: "null"
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowRunView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - member
      summary: Run a workflow's latest version. Bad inputs get 422, and create no run.
      tags:
      - workflows
  "/v1/workflows/{id}/versions":
    get:
      operationId: list_workflow_versions
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: 50 by default.
        in: query
        name: limit
        required: false
        schema:
          format: int32
          maximum: 500
          minimum: 1
          type: integer
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        required: false
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page_VersionView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: List a workflow's versions, newest first.
      tags:
      - workflows
  "/v1/workflows/{id}/versions/{version}":
    get:
      operationId: get_workflow_version
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: path
        name: version
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WorkflowView"
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - bearer:
        - viewer
      summary: Show one version of a workflow. To go back to it, store its `source` again.
      tags:
      - workflows
  /workflow.schema.json:
    get:
      operationId: get_workflow_schema
      parameters: []
      responses:
        "200":
          content:
            application/json:
              schema:
                type: object
        4XX:
          $ref: "#/components/responses/Problem"
        5XX:
          $ref: "#/components/responses/Problem"
      security:
      - {}
      summary: The JSON Schema of a workflow file, for editors.
      tags:
      - workflows
