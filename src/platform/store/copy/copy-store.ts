// Both databases say which tables and columns there are, so a new one needs no change here.
import { writeFile } from 'node:fs/promises';
import { type Kysely, sql } from 'kysely';
import { messageOf, YnuoError } from '../../../core/errors.js';
import { readDatabaseUrl } from '../database/database-url.js';
import { withLock } from '../database/dialect.js';
import { isOutage } from '../database/outage.js';
import { withPostgres } from '../database/postgres.js';
import { migrateIn, migrationLock } from '../migrations/migrations.js';
import type { Database } from '../schema.js';
import { copiedNote } from '../store.js';
import { type Source, type SourceTable, withSource } from './source.js';
import { TargetTable } from './target.js';

interface CopyReport {
  from: string;
  to: string;
  /** The target held exactly this store already, as after a crash at the end of an earlier copy. */
  alreadyCopied: boolean;
  /** By table. */
  rows: Record<string, number>;
  /** Tables in the file that are not Ynuo's. */
  leftOut: string[];
}

type Pair = [SourceTable, TargetTable];

/** Copies and verifies in one transaction, so the target gets the whole store or nothing. */
export function copyStore(
  file: string,
  url: string,
  onTable?: (name: string, rows: number) => void,
): Promise<CopyReport> {
  // A malformed URL is refused before a large store is read.
  readDatabaseUrl(url);
  return withSource(file, async (source) => {
    const report = await withPostgres(url, (db, to) =>
      withLock(db, migrationLock, async (transaction) => {
        const targetId = await migrateIn(transaction);
        const pairs = pairTables(source, await TargetTable.all(transaction), to);
        // With fewer digits, numbers would not read back as they are.
        await sql`set local extra_float_digits = 3`.execute(transaction);
        const alreadyCopied = !(await isEmpty(pairs));
        if (!alreadyCopied) await fill(transaction, pairs, onTable);
        else if (targetId !== source.id || (await firstDifference(pairs))) throw notEmpty(to, targetId === source.id);
        return {
          from: file,
          to,
          alreadyCopied,
          rows: Object.fromEntries(pairs.map(([{ name, checksum }]) => [name, checksum.rows])),
          leftOut: source.tables.filter((table) => !pairs.some(([own]) => own === table)).map(({ name }) => name),
        };
      }),
    );
    // While the file is still locked, so that no worker opens it in between.
    await writeFile(copiedNote(file), `This store was copied to ${report.to}.\n`).catch((error) => {
      const message = `The store was copied, but can't be marked as such: ${messageOf(error)}. Move ${file} away, so that no worker uses it.`;
      throw new YnuoError('copy_failed', message);
    });
    return report;
  });
}

function failed(problem: string): YnuoError {
  return new YnuoError('copy_failed', `${problem} Nothing was copied, and the SQLite store is as it was.`);
}

function notEmpty(name: string, isCopy: boolean): YnuoError {
  const holds = isCopy
    ? 'a copy of this store, and one of the two has changed since. If workers have used the copy, keep using it. Otherwise'
    : "another store, and stores can't be merged. So";
  return new YnuoError('store_not_empty', `${name} holds ${holds} name an empty database in YNUO_DATABASE_URL.`);
}

function pairTables({ tables }: Source, targets: TargetTable[], name: string): Pair[] {
  for (const target of targets) {
    const columns = tables.find((table) => table.name === target.name)?.columns ?? [];
    if (columns.length !== target.columns.length || !target.columns.every(({ name }) => columns.includes(name)))
      throw failed(`The table "${target.name}" of ${name} has other columns than the SQLite store has for it.`);
  }
  return tables.flatMap((table) => targets.filter(({ name }) => name === table.name).map((to): Pair => [table, to]));
}

/** A store in which nothing has happened has only the row with its ID. */
async function isEmpty(pairs: Pair[]): Promise<boolean> {
  for (const [, target] of pairs) if (!(await target.isEmpty()) && target.name !== 'store') return false;
  return true;
}

async function fill(
  db: Kysely<Database>,
  pairs: Pair[],
  onTable?: (name: string, rows: number) => void,
): Promise<void> {
  await db.deleteFrom('store').execute();
  for (const [source, target] of pairs) {
    onTable?.(source.name, source.checksum.rows);
    await target.fill(source).catch((error) => {
      throw isOutage(error) ? error : failed(`Cannot copy a row of the table "${source.name}": ${messageOf(error)}.`);
    });
  }
  const differing = await firstDifference(pairs);
  if (differing) throw failed(`Postgres gave back other rows of the table "${differing}" than it was given.`);
}

async function firstDifference(pairs: Pair[]): Promise<string | undefined> {
  for (const [source, target] of pairs) if (!(await target.matches(source))) return source.name;
  return undefined;
}
