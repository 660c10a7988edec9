// The Postgres side of a copy. All of it runs in the copy's one transaction.
import { type Kysely, type RawBuilder, sql } from 'kysely';
import { postgresSchema } from '../database/dialect.js';
import type { Database } from '../schema.js';
import { type Cell, Checksum, hashBytes, type SourceTable, sizeOf } from './source.js';

interface Column {
  table: string;
  name: string;
  type: string;
  sequence: string | null;
}

const batchBytes = 4_000_000;
const batchRows = 500;
const floats = 'real[]';

export class TargetTable {
  private readonly id: RawBuilder<unknown>;

  private constructor(
    private readonly db: Kysely<Database>,
    readonly name: string,
    readonly columns: Column[],
  ) {
    this.id = sql.id(postgresSchema, name);
  }

  static async all(db: Kysely<Database>): Promise<TargetTable[]> {
    const { rows } = await sql<Column>`
      select relname as table, attname as name, atttypid::regtype::text as type,
        pg_get_serial_sequence(attrelid::regclass::text, attname) as sequence
      from pg_class join pg_attribute on attrelid = pg_class.oid
      where relnamespace = ${postgresSchema}::regnamespace and relkind = 'r' and relname <> 'leases'
        and attnum > 0 and not attisdropped
      order by attname`.execute(db);
    const columnsOf = (name: string): Column[] => rows.filter(({ table }) => table === name);
    return [...new Set(rows.map(({ table }) => table))].map((name) => new TargetTable(db, name, columnsOf(name)));
  }

  /** Also keeps others from writing until the copy has ended. */
  async isEmpty(): Promise<boolean> {
    await sql`lock table ${this.id} in exclusive mode`.execute(this.db);
    return (await sql`select 1 from ${this.id} limit 1`.execute(this.db)).rows.length === 0;
  }

  async fill(source: SourceTable): Promise<void> {
    const columns = this.inOrderOf(source);
    const names = sql.join(columns.map(({ name }) => sql.id(name)));
    for (const batch of batchesOf(source.rows())) {
      const rows = batch.map((row) => sql`(${sql.join(columns.map(({ type }, at) => encode(row[at] ?? null, type)))})`);
      await sql`insert into ${this.id} (${names}) values ${sql.join(rows)}`.execute(this.db);
    }
    // Followers and the ledger compare positions, so a new row must come after every earlier one.
    for (const { name, sequence } of columns.filter((column) => column.sequence)) {
      const last = sql`greatest(${source.lastPosition ?? 1}::bigint, max(${sql.id(name)}))`;
      await sql`select setval(${sequence}::regclass, ${last}) from ${this.id}`.execute(this.db);
    }
    await sql`analyze ${this.id}`.execute(this.db);
  }

  /** Reads back what Postgres holds. It hashes text itself, so that large values don't travel twice. */
  async matches(source: SourceTable): Promise<boolean> {
    const cells = this.inOrderOf(source).map((column, at) => sql`${readBack(column)} as ${sql.id(String(at))}`);
    const count = Math.max(1, Math.min(batchRows, Math.floor(batchBytes / source.largestRow)));
    const checksum = new Checksum();
    await sql`declare copied no scroll cursor for select ${sql.join(cells)} from ${this.id}`.execute(this.db);
    for (let fetched = count; fetched === count; ) {
      const { rows } = await sql<Record<string, string | number | number[] | null>>`
        fetch ${sql.lit(count)} from copied`.execute(this.db);
      for (const row of rows)
        checksum.add(Object.values(row).map((cell) => (Array.isArray(cell) ? hashFloats(cell) : cell)));
      fetched = rows.length;
    }
    await sql`close copied`.execute(this.db);
    return checksum.equals(source.checksum);
  }

  private inOrderOf(source: SourceTable): Column[] {
    return source.columns.map((wanted) => this.columns.find(({ name }) => name === wanted) as Column);
  }
}

function* batchesOf(rows: Iterable<Cell[]>): Generator<Cell[][]> {
  let batch: Cell[][] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += sizeOf(row);
    if (batch.push(row) < batchRows && bytes < batchBytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

function encode(cell: Cell, type: string): unknown {
  if (type !== floats || !(cell instanceof Uint8Array)) return cell;
  const numbers = new Float32Array(new Uint8Array(cell).buffer);
  return `{${Array.from(numbers, (number) => (Object.is(number, -0) ? '-0' : number)).join()}}`;
}

function readBack({ name, type }: Column): RawBuilder<unknown> {
  if (type === 'text') return sql`encode(sha256(convert_to(${sql.id(name)}, 'UTF8')), 'hex')`;
  if (type === 'bytea') return sql`encode(sha256(${sql.id(name)}), 'hex')`;
  // The shortest digits of a 32-bit float may round to its neighbour when they are read as a double first.
  return type === floats ? sql`${sql.id(name)}::float8[]` : sql.id(name);
}

function hashFloats(numbers: number[]): string {
  return hashBytes(new Uint8Array(Float32Array.from(numbers).buffer));
}
