-- Documents are `json`, not `jsonb`: it is cheaper to write, keeps what a model wrote byte for byte,
-- and accepts the escape \u0000. Amounts of money are micro-cents.
--
-- Postgres parses a table's constraints for each statement, and an array is quicker to parse than `IN`.
--
-- The engine is the only writer and checks references itself, so the busy tables have no foreign keys.

-- One row: which engine may write, and which master key the secrets are sealed with.
CREATE TABLE lease (
    singleton boolean PRIMARY KEY DEFAULT true CONSTRAINT lease_is_one_row CHECK (singleton),
    epoch bigint NOT NULL,
    holder uuid,
    backend_pid integer,
    -- Where the other servers reach the holder.
    address text,
    renewed_at timestamptz,
    master_key_fingerprint text
);
INSERT INTO lease (epoch) VALUES (0);

-- The fence. Its lock makes a takeover wait for a batch that has passed it.
CREATE FUNCTION assert_epoch(expected bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM lease WHERE epoch = expected FOR SHARE;
    IF NOT FOUND THEN
        RAISE 'epoch % is over', expected USING ERRCODE = 'TY001';
    END IF;
END
$$;

-- One row: the operator's stop switch, or null while it is off.
CREATE TABLE server (
    singleton boolean PRIMARY KEY DEFAULT true CONSTRAINT server_is_one_row CHECK (singleton),
    stop json
);

CREATE TABLE tenants (
    id uuid PRIMARY KEY,
    slug text NOT NULL,
    terms json NOT NULL,
    settings json NOT NULL,
    stop json,
    evolve_stop json,
    worker_key_hash text,
    merges json,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz
);
CREATE UNIQUE INDEX one_tenant_per_slug ON tenants (slug) WHERE deleted_at IS NULL;

CREATE TABLE keys (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenants,
    name text NOT NULL,
    role text NOT NULL CONSTRAINT role_is_known CHECK (role = ANY ('{intake,viewer,member,approver,admin}')),
    hash text NOT NULL CONSTRAINT one_key_per_hash UNIQUE,
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);

-- What a tenant defines by name, from agents to workflows, with sealed secrets, schedules and track records.
CREATE TABLE definitions (
    tenant_id uuid NOT NULL REFERENCES tenants,
    kind text NOT NULL,
    name text NOT NULL,
    version bigint NOT NULL,
    body json NOT NULL,
    PRIMARY KEY (tenant_id, kind, name)
);

-- Every version of a workflow. Runs name them, so they outlive it. `first_id` is its version 1.
CREATE TABLE workflow_versions (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    first_id uuid NOT NULL,
    version bigint NOT NULL,
    saved_by json NOT NULL,
    saved_at timestamptz NOT NULL,
    body json NOT NULL,
    CONSTRAINT one_row_per_version UNIQUE (first_id, version)
);

-- A task's header, rewritten at each step. The free space keeps most rewrites on their page.
CREATE TABLE tasks (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    type text NOT NULL,
    title text NOT NULL,
    status text NOT NULL,
    waiting_on json,
    assigned_to text,
    created_by json NOT NULL,
    priority text NOT NULL,
    parent_id uuid,
    run_id uuid,
    session_id uuid,
    dependencies json NOT NULL,
    budget bigint,
    limits json NOT NULL,
    spent bigint NOT NULL,
    unconfirmed bigint NOT NULL,
    held bigint NOT NULL,
    turns bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    workspace json NOT NULL,
    progress json NOT NULL,
    run json,
    result text,
    output json,
    error json,
    version bigint NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    -- Retention writes these three, and the engine none of them.
    transcript_expired boolean NOT NULL DEFAULT false,
    workspace_expired boolean NOT NULL DEFAULT false,
    workspace_removed boolean NOT NULL DEFAULT false,
    -- This settles a race between retention and a reopening.
    CONSTRAINT only_ended_work_expires CHECK (
        status = ANY ('{completed,failed,cancelled}') OR NOT (transcript_expired OR workspace_expired)
    ),
    CONSTRAINT status_is_known CHECK (
        status = ANY ('{created,assigned,in_progress,blocked,awaiting_approval,needs_input,in_review,
                        suspended,interrupted,completed,failed,cancelled}')
    ),
    CONSTRAINT only_a_failure_has_an_error CHECK ((status = 'failed') = (error IS NOT NULL)),
    CONSTRAINT a_wait_has_a_reason CHECK (
        (status = ANY ('{assigned,in_progress,completed,failed,cancelled}')) = (waiting_on IS NULL)
    ),
    CONSTRAINT task_money_is_not_negative CHECK (spent >= 0 AND unconfirmed >= 0 AND held >= 0)
) WITH (fillfactor = 80);
CREATE INDEX tasks_by_tenant ON tasks (tenant_id, id);
CREATE INDEX tasks_by_status ON tasks (tenant_id, status, id);
CREATE INDEX tasks_by_parent ON tasks (parent_id, id) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_agent ON tasks (tenant_id, assigned_to, id);

CREATE INDEX tasks_by_type ON tasks (tenant_id, type, id) WHERE type <> 'agent';
-- Retention goes by `updated_at`, but an index on that would be written at every step.
CREATE INDEX transcripts_to_expire ON tasks (created_at)
    WHERE NOT transcript_expired AND status = ANY ('{completed,failed,cancelled}') AND parent_id IS NULL;
CREATE INDEX workspaces_to_expire ON tasks (created_at)
    WHERE NOT workspace_expired AND status = ANY ('{completed,failed,cancelled}') AND parent_id IS NULL;
CREATE INDEX workspaces_to_remove ON tasks (id) WHERE workspace_expired AND NOT workspace_removed;
CREATE UNIQUE INDEX one_live_run_per_ticket ON tasks (tenant_id, (run ->> 'repo'), (run ->> 'ticket_id'))
    WHERE type = 'loop_run' AND status <> ALL ('{completed,failed,cancelled}');

-- A task's long texts, apart from the header so that steps do not rewrite them.
CREATE TABLE briefs (
    tenant_id uuid NOT NULL,
    task_id uuid NOT NULL,
    description text NOT NULL,
    input json,
    output_schema json,
    metadata json NOT NULL,
    ticket json,
    acceptance_criteria json NOT NULL,
    agent json,
    PRIMARY KEY (tenant_id, task_id)
);
CREATE INDEX briefs_by_metadata ON briefs USING gin ((metadata::jsonb) jsonb_path_ops) WHERE metadata::text <> '{}';

CREATE TABLE messages (
    tenant_id uuid NOT NULL,
    transcript_id uuid NOT NULL,
    position bigint NOT NULL,
    task_id uuid NOT NULL,
    body json NOT NULL,
    call_id uuid,
    -- Of a reply: the workspace when the model was asked, from which a fork starts.
    files json,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, transcript_id, position)
);

CREATE TABLE comments (
    tenant_id uuid NOT NULL,
    task_id uuid NOT NULL,
    number bigint NOT NULL,
    author json NOT NULL,
    body text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, task_id, number)
);

CREATE TABLE approvals (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    task_id uuid NOT NULL,
    run_id uuid,
    kind text NOT NULL,
    status text NOT NULL,
    risk text NOT NULL,
    summary text NOT NULL,
    action json NOT NULL,
    requested_by json NOT NULL,
    expires_at timestamptz,
    escalations bigint NOT NULL,
    approvers json NOT NULL,
    decided_by json,
    decided_at timestamptz,
    comment text,
    created_at timestamptz NOT NULL,
    CONSTRAINT a_decision_has_an_author_and_a_time CHECK (
        (status = 'pending') = (decided_by IS NULL) AND (status = 'pending') = (decided_at IS NULL)
    ),
    CONSTRAINT no_timeout_approves_a_high_risk CHECK (
        NOT (risk = 'high' AND status = 'approved' AND decided_by ->> 'kind' = 'timeout')
    )
);
CREATE INDEX approvals_by_tenant ON approvals (tenant_id, id);
CREATE INDEX approvals_by_task ON approvals (task_id);
CREATE INDEX approvals_by_run ON approvals (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX pending_approvals ON approvals (tenant_id, id) WHERE status = 'pending';

-- The ledger: a row for each request to a model.
CREATE TABLE model_calls (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    task_id uuid NOT NULL,
    attempt bigint NOT NULL,
    agent text,
    provider text NOT NULL,
    model text NOT NULL,
    reported_model text,
    state text NOT NULL CONSTRAINT state_is_known CHECK (state = ANY ('{held,settled,released,unconfirmed}')),
    ask bigint NOT NULL,
    cost bigint NOT NULL,
    usage json,
    created_at timestamptz NOT NULL,
    CONSTRAINT only_usage_costs_money CHECK (state = 'settled' OR cost = 0)
);
CREATE INDEX calls_by_tenant ON model_calls (tenant_id, id);
CREATE INDEX calls_by_task ON model_calls (task_id);
CREATE INDEX open_calls ON model_calls (state, tenant_id, id) WHERE state = ANY ('{held,unconfirmed}');

-- The ledger's sums, against which the monthly limit is checked.
CREATE TABLE monthly_spend (
    tenant_id uuid NOT NULL,
    month date NOT NULL,
    spent bigint NOT NULL,
    unconfirmed bigint NOT NULL,
    held bigint NOT NULL,
    warned json,
    PRIMARY KEY (tenant_id, month),
    CONSTRAINT month_money_is_not_negative CHECK (spent >= 0 AND unconfirmed >= 0 AND held >= 0)
);

-- The same for the latest day on which each agent made a call.
CREATE TABLE daily_spend (
    tenant_id uuid NOT NULL,
    agent text NOT NULL,
    day date NOT NULL,
    spent bigint NOT NULL,
    unconfirmed bigint NOT NULL,
    held bigint NOT NULL,
    warned json,
    PRIMARY KEY (tenant_id, agent),
    CONSTRAINT day_money_is_not_negative CHECK (spent >= 0 AND unconfirmed >= 0 AND held >= 0)
);

-- `body` is the event exactly as clients get it. The other columns serve filters.
CREATE TABLE events (
    tenant_id uuid NOT NULL,
    seq bigint NOT NULL CONSTRAINT seq_starts_at_one CHECK (seq >= 1),
    type text NOT NULL,
    at timestamptz NOT NULL,
    task_id uuid,
    run_id uuid,
    session_id uuid,
    body text NOT NULL,
    PRIMARY KEY (tenant_id, seq)
);
CREATE INDEX events_by_task ON events (task_id, seq) WHERE task_id IS NOT NULL;
CREATE INDEX events_by_run ON events (run_id, seq) WHERE run_id IS NOT NULL;
CREATE INDEX events_by_session ON events (session_id, seq) WHERE session_id IS NOT NULL;

-- A copy of the events that record decisions. Retention leaves it alone.
CREATE TABLE audit (LIKE events INCLUDING CONSTRAINTS, PRIMARY KEY (tenant_id, seq));

-- One event on its way to one webhook.
CREATE TABLE deliveries (
    tenant_id uuid NOT NULL,
    webhook text NOT NULL,
    seq bigint NOT NULL,
    type text NOT NULL,
    status text NOT NULL CONSTRAINT status_is_known CHECK (status = ANY ('{pending,delivered,failed}')),
    attempts bigint NOT NULL,
    next_attempt_at timestamptz,
    last_attempt json,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, webhook, seq),
    CONSTRAINT what_is_pending_has_a_time CHECK ((status = 'pending') = (next_attempt_at IS NOT NULL))
);
CREATE INDEX pending_deliveries ON deliveries (tenant_id, webhook, next_attempt_at, seq) WHERE status = 'pending';

-- What each source sent, and what came of it. `seq` is its event's.
CREATE TABLE source_deliveries (
    tenant_id uuid NOT NULL,
    source text NOT NULL,
    seq bigint NOT NULL,
    delivery_id text,
    event text NOT NULL,
    outcome text NOT NULL,
    reason text NOT NULL,
    ticket_id text,
    run_id uuid,
    received_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, source, seq)
);

-- What each source last said of a ticket's label, so that one labelling starts one run.
CREATE TABLE label_marks (
    tenant_id uuid NOT NULL,
    source text NOT NULL,
    repo text NOT NULL,
    ticket_id text NOT NULL,
    is_labelled boolean NOT NULL,
    changed_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, source, repo, ticket_id)
);

-- Memory: each kept version of a note. `shelf` says whose it is.
CREATE TABLE notes (
    tenant_id uuid NOT NULL,
    shelf text NOT NULL,
    key text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    content text NOT NULL,
    author json NOT NULL,
    saved_at timestamptz NOT NULL,
    words tsvector GENERATED ALWAYS AS (to_tsvector('english', translate(key, '/.-_', '    ') || ' ' || content)) STORED,
    PRIMARY KEY (tenant_id, shelf, key, version)
);
CREATE INDEX notes_by_words ON notes USING gin (words);

-- First answers to requests with an `Idempotency-Key`, sealed since some hold a new key.
CREATE TABLE receipts (
    key text PRIMARY KEY,
    tenant_id uuid NOT NULL,
    fingerprint text NOT NULL,
    answer text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX receipts_by_age ON receipts (created_at);

-- The git objects of each workspace and mirror, as a list of packs. Those on disk are a cache of these.
CREATE TABLE packs (
    tenant_id uuid NOT NULL,
    holding text NOT NULL,
    position integer NOT NULL,
    id uuid NOT NULL CONSTRAINT one_place_per_pack UNIQUE,
    tip text NOT NULL,
    bytes bigint NOT NULL,
    -- Of this pack and those before it.
    total_bytes bigint NOT NULL,
    shallow text[] NOT NULL,
    PRIMARY KEY (tenant_id, holding, position),
    CONSTRAINT one_pack_per_tip UNIQUE (tenant_id, holding, tip)
);
CREATE INDEX mirrors ON packs (tenant_id, holding) WHERE position = 0 AND holding LIKE 'mirror %';

CREATE TABLE pack_parts (
    tenant_id uuid NOT NULL,
    holding text NOT NULL,
    pack_id uuid NOT NULL,
    part integer NOT NULL,
    content bytea NOT NULL,
    -- Until its pack is in the list, by which retention finds what an upload has left.
    loose_since timestamptz DEFAULT now(),
    PRIMARY KEY (tenant_id, holding, pack_id, part)
);
CREATE INDEX loose_parts ON pack_parts (tenant_id, holding, loose_since) WHERE loose_since IS NOT NULL;
-- Git has compressed it.
ALTER TABLE pack_parts ALTER content SET STORAGE EXTERNAL;
