import { type Kysely, sql } from 'kysely';
import { isPostgres, postgresSchema } from './dialect.js';
import type { Database } from './schema.js';

// The fence of format 2 knew only workers that state no format. This one stops any that is older than `store.fenced`.
const postgresFence = [
  `create or replace function ${postgresSchema}.refuse_older_worker() returns trigger language plpgsql as $$ begin
    if exists (select from ${postgresSchema}.store
      where fenced > coalesce(nullif(current_setting('ynuo.format', true), ''), '0')::integer) then
      raise 'Workers of a newer version of Ynuo serve this store, so this one may send no call. Replace it';
    end if;
    return new;
  end $$`,
  `drop trigger refuse_older_worker on ${postgresSchema}.calls`,
  `create trigger refuse_older_worker before insert on ${postgresSchema}.calls for each row
    when (new.state = 'sent') execute function ${postgresSchema}.refuse_older_worker()`,
];

/** Only adds, so that an older worker that is draining can still record how its calls ended. */
export async function upgradeToFormat3(db: Kysely<Database>): Promise<void> {
  const schema = isPostgres(db) ? `${postgresSchema}.` : '';
  const statements = [
    `alter table ${schema}store add column place text`,
    `alter table ${schema}store add column placed_at bigint not null default 0`,
    `alter table ${schema}store add column erasures integer not null default 0`,
    `alter table ${schema}tasks add column checkpoint text`,
    `alter table ${schema}tasks add column handover integer`,
    `update ${schema}tasks set handover = 1 where snapshot is null`,
    `create index tasks_to_hand_over on ${schema}tasks (key) where handover = 1`,
    `alter table ${schema}calls add column resource text`,
    `alter table ${schema}calls add column busy_until bigint`,
    `create index calls_by_resource on ${schema}calls (resource, busy_until) where resource is not null`,
    `create table ${schema}model_loads (
      model text not null, worker text not null, at bigint not null, running integer not null, priority integer,
      served_at bigint not null, paused_until bigint not null, primary key (model, worker))`,
    ...(isPostgres(db) ? postgresFence : []),
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
