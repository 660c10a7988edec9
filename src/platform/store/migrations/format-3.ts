import { type Kysely, sql } from 'kysely';
import { isPostgres, postgresSchema } from '../database/dialect.js';
import type { Database } from '../schema.js';
import { completeRecords } from './format-3-record.js';

const dropPostgresFence = [
  `drop trigger refuse_older_worker on ${postgresSchema}.calls`,
  `drop function ${postgresSchema}.refuse_older_worker`,
];

// It changes several times a second, and is of no use after a crash. With SQLite, leases are files.
const postgresLeases = `create unlogged table ${postgresSchema}.leases (
  id text primary key, lease text not null, activities text not null)`;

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
    `alter table ${schema}calls add column parsed_fingerprint text`,
    `create index calls_by_values on ${schema}calls (root, parsed_fingerprint) where parsed_fingerprint is not null`,
    `alter table ${schema}tasks add column rerun_of text`,
    `alter table ${schema}tasks add column dry_run integer`,
    `create index tasks_by_source on ${schema}tasks (rerun_of) where rerun_of is not null`,
    `create index calls_by_resource on ${schema}calls (resource, busy_until) where resource is not null`,
    `create table ${schema}model_loads (
      model text not null, worker text not null, at bigint not null, running integer not null, priority integer,
      served_at bigint not null, paused_until bigint not null, primary key (model, worker))`,
    ...['namespace text', 'agent text', 'ending text', 'result text', 'listed_at bigint', 'asked_at bigint'].map(
      (column) => `alter table ${schema}tasks add column ${column}`,
    ),
    `create index tasks_in_order on ${schema}tasks (listed_at desc, key) where listed_at is not null`,
    `create index tasks_of_agent on ${schema}tasks (agent, listed_at desc, key) where listed_at is not null`,
    `create index tasks_of_principal on ${schema}tasks (principal, listed_at desc, key) where listed_at is not null`,
    `create index tasks_rehearsed on ${schema}tasks (listed_at desc, key) where dry_run is not null`,
    `create index tasks_of_member on ${schema}tasks (agent) where listed_at is null`,
    `create index tasks_that_ask on ${schema}tasks (listed_at desc, key) where asked_at is not null`,
    ...['title text', 'search text', 'troubled integer', 'steered_by text', 'stopped_at bigint'].map(
      (column) => `alter table ${schema}tasks add column ${column}`,
    ),
    `create index tasks_in_trouble on ${schema}tasks (listed_at desc, key) where troubled = 1`,
    `create table ${schema}requests (
      key text primary key, root text not null, id text not null, namespace text not null, agent text not null,
      principal text not null, asked_at bigint not null, changed_at bigint not null, serial bigint not null,
      kind text, tool text, needs text not null, agreed text not null, requesters text not null,
      search text not null, wait text)`,
    `create index requests_by_root on ${schema}requests (root)`,
    `create index requests_by_age on ${schema}requests (asked_at, key) where kind is not null`,
    `create index requests_of_principal on ${schema}requests (principal, asked_at, key) where kind is not null`,
    `create index tasks_by_start on ${schema}tasks (started_at)`,
    `create index pruned_tasks_by_start on ${schema}pruned_tasks (started_at)`,
    `alter table ${schema}tasks add column context text`,
    ...['context', 'id_digest', 'request_hash'].map(
      (name) => `alter table ${schema}pruned_tasks add column ${name} text`,
    ),
    `create index pruned_tasks_by_id on ${schema}pruned_tasks (id_digest)`,
    `create index pruned_tasks_by_session on ${schema}pruned_tasks (session) where session is not null`,
    ...['notes', 'templates'].flatMap((table) => [
      `alter table ${schema}${table} add column undivided integer`,
      `update ${schema}${table} set undivided = 1 where owner like '%,null]'`,
    ]),
    `create table ${schema}halts (id text primary key, at bigint not null, halt text)`,
    `create index halts_in_force on ${schema}halts (at) where halt is not null`,
    `create table ${schema}waiters (
      obstacle text not null, root text not null, task_id text not null, namespace text not null,
      primary key (obstacle, root))`,
    `create index waiters_by_root on ${schema}waiters (root)`,
    `create table ${schema}reservations (
      request_id text not null, scope text not null, amount text, at bigint not null, in_doubt integer not null,
      taken integer not null default 0, primary key (request_id, scope))`,
    `create index reservations_by_scope on ${schema}reservations (scope, at)`,
    `create index reservations_in_doubt on ${schema}reservations (at) where in_doubt = 1`,
    `create table ${schema}rehearsed_shares (
      root text not null, request_id text not null, scope text not null, amount text, primary key (scope, request_id))`,
    `create index rehearsed_shares_by_root on ${schema}rehearsed_shares (root)`,
    `create table ${schema}cap_totals (
      scope text primary key, name text not null, max text not null, per bigint, since bigint not null,
      used text not null)`,
    `create table ${schema}labels (
      root text not null, name text not null, value text not null, primary key (name, value, root))`,
    `create index labels_by_root on ${schema}labels (root)`,
    ...['tool', 'request_id'].map((name) => `alter table ${schema}events add column ${name} text`),
    `create index events_by_tool on ${schema}events (tool, position) where tool is not null`,
    `create index events_by_request on ${schema}events (request_id) where request_id is not null`,
    `create index events_by_time on ${schema}events (at)`,
    `create index events_of_no_task on ${schema}events (root) where task_id = ''`,
    `create index cap_totals_by_use on ${schema}cap_totals (name, (cast(used as numeric)))`,
    `create index tasks_unended on ${schema}tasks (namespace, key) where ending is null and dry_run is null`,
    `create index calls_unsettled on ${schema}calls (root) where effect = 'write' and (state in ('sent', 'unknown')
      or (state = 'retrying' and entry like '%"uncertain":true%') or entry like '%"undo_failed"%')`,
    ...(isPostgres(db) ? [...dropPostgresFence, postgresLeases] : []),
    `alter table ${schema}store drop column fenced`,
    // Format 1 kept a turn as one text, and no reason for a placeholder.
    `update ${schema}turns set summary = '{"lines":[' || summary || ']}' where summary like '"%'`,
    `update ${schema}secrets set class = 'unclassed', details = coalesce(details, '{}') where class is null`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
  await completeRecords(db);
}
