//! Gives the tenant `bench` a long past, made of copies of the rows of one real run. Their ids are older than any real one.

use std::ops::RangeInclusive;

use crate::rig::Rig;

/// A title has a common word, one in every hundredth, and its number. A day has 3,000 tasks, each with one call.
const FILL: &str = "
    SET synchronous_commit = off;
    CREATE FUNCTION pg_temp.id(n bigint) RETURNS uuid IMMUTABLE
        RETURN ('01900000-0000-7000-8000-' || lpad(to_hex(n), 12, '0'))::uuid;
    CREATE TEMP TABLE sample AS SELECT * FROM tasks WHERE status = 'completed' AND tenant_id = (SELECT id FROM tenants WHERE slug = 'bench')
        ORDER BY id DESC LIMIT 1;
    DO $$ BEGIN EXECUTE (
        SELECT format('INSERT INTO tasks SELECT pg_temp.id(n), %s FROM sample, generate_series(FIRST, LAST) n', string_agg(
            CASE attname WHEN 'title' THEN $title$'Mend area' || n % 100 + 100 || ' ' || left(md5(n::text), 7)$title$ ELSE quote_ident(attname) END,
            ', ' ORDER BY attnum
        ))
        FROM pg_attribute WHERE attrelid = 'tasks'::regclass AND attnum > 1
    ); END $$;
    INSERT INTO briefs (tenant_id, task_id, description, metadata, acceptance_criteria)
        SELECT tenant_id, pg_temp.id(n), '', json_build_object('ticket', n), '[]' FROM sample, generate_series(FIRST, LAST) n;
    INSERT INTO model_calls (id, tenant_id, task_id, attempt, agent, provider, model, state, ask, cost, usage, created_at)
        SELECT pg_temp.id(n), tenant_id, pg_temp.id(n), 1, agent, provider, model, 'held', ask, 0, usage,
               timestamptz '2024-01-01 12:00Z' + n / 3000 * interval '1 day'
        FROM (SELECT * FROM model_calls WHERE (tenant_id, task_id) = (SELECT tenant_id, id FROM sample) LIMIT 1) call, generate_series(FIRST, LAST) n;
    UPDATE model_calls SET state = 'settled', cost = 30000 WHERE state = 'held';
    INSERT INTO events (tenant_id, seq, type, at, task_id, body)
        SELECT tenant_id, seq + n, type, at, pg_temp.id(FIRST + (n - 1) / EVENTS), '{\"seq\":' || seq + n || rest
        FROM (
            SELECT tenant_id, seq, type, at, substr(body, strpos(body, ',')) AS rest FROM events
            WHERE tenant_id = (SELECT tenant_id FROM sample) ORDER BY seq DESC LIMIT 1
        ) latest, generate_series(1, (LAST - FIRST + 1) * EVENTS) n";

/// Adds the tasks with these numbers, and so many events for each.
pub async fn add(rig: &mut Rig, tasks: RangeInclusive<u32>, events: u32) {
    rig.run().await;
    rig.kill();
    eprintln!("Storing the tasks {tasks:?}.");
    let numbers = [("FIRST", *tasks.start()), ("LAST", *tasks.end()), ("EVENTS", events)];
    rig.sql(
        numbers.iter().fold(FILL.to_owned(), |sql, (name, number)| sql.replace(name, &number.to_string())),
    )
    .await;
    rig.boot().await;
}

/// As autovacuum would have, over the months that such a history takes.
pub async fn settle(rig: &Rig) {
    rig.sql("VACUUM ANALYZE").await;
    rig.sql("CHECKPOINT").await;
}
