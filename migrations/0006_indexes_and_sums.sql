-- Reads that must not grow with history. The release before neither reads nor writes what is new here.

-- In the order in which a commit writes them, since an older server may be leading.
LOCK TABLE tasks, model_calls, events, audit IN SHARE ROW EXCLUSIVE MODE;

CREATE INDEX events_by_type ON events (tenant_id, type COLLATE "C", seq);
CREATE INDEX audit_by_type ON audit (tenant_id, type COLLATE "C", seq);

-- What a search finds a task by: the three characters at each place of its title and ticket, and its id's two ends.
-- Each key begins with a mark of the tenant, so that a search never meets another's tasks.
CREATE FUNCTION search_keys(tenant uuid, id uuid, title text, ticket text) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE COST 10000 AS $$
DECLARE
    mark text := right(tenant::text, 8);
    words text := lower(concat(title, ' #', ticket) COLLATE "C");
BEGIN
    RETURN array_to_tsvector(
        ARRAY(SELECT mark || substr(words, place, 3) FROM generate_series(1, length(words)) place)
        || ARRAY[mark || 'I' || left(id::text, 8), mark || 'I' || right(id::text, 8)]
    );
END
$$;
-- Live tasks are few and change often, so they are searched one by one. A search reads all of the pending list.
CREATE INDEX tasks_by_words ON tasks USING gin (search_keys(tenant_id, id, title, run ->> 'ticket_id'))
    WITH (gin_pending_list_limit = 128) WHERE status = ANY ('{completed,failed,cancelled}');

CREATE INDEX calls_by_tenant_and_task ON model_calls (tenant_id, task_id);

-- The ledger's settled and unconfirmed calls, summed. `agent` is empty for calls without one.
CREATE TABLE spend_sums (
    tenant_id uuid NOT NULL,
    day date NOT NULL,
    agent text NOT NULL,
    provider text NOT NULL,
    model text NOT NULL,
    calls bigint NOT NULL,
    input_tokens numeric NOT NULL,
    cached_input_tokens numeric NOT NULL,
    output_tokens numeric NOT NULL,
    spent numeric NOT NULL,
    unconfirmed numeric NOT NULL,
    -- The ids of these calls' tasks lie between.
    first_task text COLLATE "C" NOT NULL,
    last_task text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, day, agent, provider, model)
) WITH (fillfactor = 50);

-- Triggers keep them, so that they are right whichever release leads.
DO $migration$
DECLARE
    -- Takes the calls that count, each with the `sign` of its part.
    add_up constant text := $$
        INSERT INTO spend_sums AS known
        SELECT tenant_id, (created_at AT TIME ZONE 'UTC')::date, coalesce(agent, ''), provider, model, sum(sign),
               coalesce(sum(sign * (usage ->> 'input_tokens')::bigint), 0),
               coalesce(sum(sign * (usage ->> 'cached_input_tokens')::bigint), 0),
               coalesce(sum(sign * (usage ->> 'output_tokens')::bigint), 0),
               sum(sign * cost),
               coalesce(sum(sign * ask) FILTER (WHERE state = 'unconfirmed'), 0),
               min(task_id::text COLLATE "C"), max(task_id::text COLLATE "C")
        FROM (%s) call WHERE state = ANY ('{settled,unconfirmed}') GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (tenant_id, day, agent, provider, model) DO UPDATE SET
            calls = known.calls + excluded.calls,
            input_tokens = known.input_tokens + excluded.input_tokens,
            cached_input_tokens = known.cached_input_tokens + excluded.cached_input_tokens,
            output_tokens = known.output_tokens + excluded.output_tokens,
            spent = known.spent + excluded.spent,
            unconfirmed = known.unconfirmed + excluded.unconfirmed,
            first_task = least(known.first_task, excluded.first_task),
            last_task = greatest(known.last_task, excluded.last_task)$$;
    trigger constant text := 'CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; RETURN NULL; END $$';
BEGIN
    EXECUTE format(add_up, 'SELECT *, 1 AS sign FROM model_calls');
    EXECUTE format(trigger, 'sum_new_call', format(add_up, 'SELECT (NEW).*, 1 AS sign'));
    EXECUTE format(trigger, 'sum_changed_calls', format(add_up, 'SELECT *, 1 AS sign FROM after UNION ALL SELECT *, -1 FROM before'));
END
$migration$;

-- A new call is nearly always held, and this is then not run.
CREATE TRIGGER sum_new_call AFTER INSERT ON model_calls FOR EACH ROW WHEN (NEW.state <> 'held') EXECUTE FUNCTION sum_new_call();
CREATE TRIGGER sum_changed_calls AFTER UPDATE ON model_calls REFERENCING OLD TABLE AS before NEW TABLE AS after
    EXECUTE FUNCTION sum_changed_calls();

DROP INDEX calls_by_task;
