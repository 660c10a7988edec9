import type { Kysely } from 'kysely';
import { LRUCache } from 'lru-cache';
import { digest } from '../digest.js';
import { withLock } from '../store/dialect.js';
import type { Database } from '../store/schema.js';
import { literalSecret } from './credential-names.js';
import { KnownValues } from './known-values.js';
import type { MaskKind } from './spans.js';

const rowsPerInsert = 1_000;

async function insert(db: Kysely<Database>, rows: Database['secrets'][]): Promise<void> {
  for (let start = 0; start < rows.length; start += rowsPerInsert) {
    await db
      .insertInto('secrets')
      .values(rows.slice(start, start + rowsPerInsert))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** Caches one root task's placeholders. Rows are only ever added, so their count shows whether the cache is stale. */
class Vault {
  readonly known = new KnownValues();
  readonly placeholderOf = new Map<string, string>();
  readonly valueFor = new Map<string, string>();
  private readonly highest = new Map<MaskKind, number>();

  constructor(
    private readonly db: Kysely<Database>,
    private readonly root: string,
  ) {}

  /** Loads the placeholders that other workers have added. */
  async refresh(db: Kysely<Database> = this.db): Promise<void> {
    const rows = db.selectFrom('secrets').where('root', '=', this.root);
    const { count } = await rows.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
    if (count === this.valueFor.size) return;
    for (const { placeholder, value } of await rows.select(['placeholder', 'value']).execute()) {
      if (!this.valueFor.has(placeholder)) this.remember(placeholder, JSON.parse(value));
    }
  }

  /** Numbers the values under the root task's lock, so that two workers never give one number to two values. */
  async add(values: Map<string, MaskKind>): Promise<void> {
    const added = await withLock(this.db, this.root, async (transaction) => {
      await this.refresh(transaction);
      const highest = new Map(this.highest);
      const fresh = [...values]
        .filter(([value]) => !this.placeholderOf.has(value))
        .map(([value, kind]) => {
          highest.set(kind, (highest.get(kind) ?? 0) + 1);
          return { value, placeholder: `[${kind}_${highest.get(kind)}]` };
        });
      await insert(
        transaction,
        fresh.map(({ value, placeholder }) => ({
          root: this.root,
          placeholder,
          digest: digest(value),
          value: JSON.stringify(value),
        })),
      );
      return fresh;
    });
    for (const { placeholder, value } of added) this.remember(placeholder, value);
  }

  async copyFrom(root: string): Promise<void> {
    const rows = await this.db.selectFrom('secrets').selectAll().where('root', '=', root).execute();
    await insert(
      this.db,
      rows.map((row) => ({ ...row, root: this.root })),
    );
  }

  private remember(placeholder: string, value: string): void {
    const [kind, number] = placeholder.slice(1, -1).split('_') as [MaskKind, string];
    this.highest.set(kind, Math.max(this.highest.get(kind) ?? 0, Number(number)));
    this.placeholderOf.set(value, placeholder);
    this.valueFor.set(placeholder, value);
    if (value !== literalSecret) this.known.add(value, kind);
  }
}

const vaults = new WeakMap<Kysely<Database>, LRUCache<string, Vault>>();

export function vaultOf(db: Kysely<Database>, root: string): Vault {
  const recent = vaults.get(db) ?? new LRUCache<string, Vault>({ max: 500, memoMethod: (key) => new Vault(db, key) });
  vaults.set(db, recent);
  return recent.memo(root);
}
