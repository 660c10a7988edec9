import type { Kysely, Selectable } from 'kysely';
import { LRUCache } from 'lru-cache';
import { digest } from '../digest.js';
import { statement, withLock } from '../store/database/dialect.js';
import type { Database } from '../store/schema.js';
import type { Store } from '../store/store.js';
import { credentialSpan, literalSecret } from './credentials.js';
import { isLink } from './find-sensitive.js';
import { KnownValues } from './known-values.js';
import type { Original } from './restore.js';
import { type MaskClass, type MaskKind, placeholders, type Span, stricter } from './spans.js';

type Row = Selectable<Database['secrets']>;

/** A value that masking has come across. */
export interface Finding extends Original {
  kind: MaskKind;
  class: MaskClass;
  /** It is part of a signed link. There it has a placeholder of its own, which is restored where the bare one is not. */
  inLink?: boolean;
  /** Digests of the fields that it came from. */
  origins: string[];
}

export interface Masked extends Finding {
  placeholder: string;
  /** How often its class or origins have changed. */
  revision: number;
}

const rowsPerInsert = 1_000;
const maxOrigins = 16;

/** Findings with the same key share a placeholder. */
export function keyOf({ value, isNumber, inLink, spelling }: Omit<Finding, 'kind' | 'class' | 'origins'>): string {
  return isNumber || inLink || spelling ? JSON.stringify([value, !!isNumber, !!inLink, spelling]) : `=${value}`;
}

/** Adds what a new finding tells of a value. Returns the very same object where that is nothing. */
export function merged<T extends Finding>(known: T, found: Finding): T {
  if (known.class === 'unclassed') return known;
  const maskClass = found.class === 'unclassed' ? known.class : stricter(known.class, found.class);
  const added = found.origins.filter((origin) => !known.origins.includes(origin));
  const origins = [...known.origins, ...added].slice(0, maxOrigins);
  return maskClass === known.class && origins.length === known.origins.length
    ? known
    : { ...known, class: maskClass, origins };
}

function toRow(root: string, masked: Masked): Row {
  const { placeholder, value, revision, isNumber, inLink, spelling, origins } = masked;
  return {
    root,
    placeholder,
    digest: isNumber || inLink || spelling ? digest('form', keyOf(masked)) : digest(value),
    value: JSON.stringify(value),
    class: masked.class,
    details: JSON.stringify({ isNumber, inLink, spelling, origins }),
    revision,
  };
}

function fromRow({ placeholder, value, details, revision, ...row }: Row): Masked {
  return {
    origins: [],
    ...JSON.parse(details),
    placeholder,
    kind: placeholder.slice(1, placeholder.indexOf('_')),
    class: row.class,
    value: JSON.parse(value),
    revision,
  };
}

async function insert(db: Kysely<Database>, rows: Row[]): Promise<void> {
  for (let start = 0; start < rows.length; start += rowsPerInsert) {
    await db
      .insertInto('secrets')
      .values(rows.slice(start, start + rowsPerInsert))
      .onConflict((conflict) =>
        conflict.columns(['root', 'placeholder']).doUpdateSet(({ ref }) => ({
          class: ref('excluded.class'),
          details: ref('excluded.details'),
          revision: ref('excluded.revision'),
        })),
      )
      .execute();
  }
}

const countChanges = statement((db, { root }: { root: string }) =>
  db
    .selectFrom('secrets')
    .select(({ fn }) => [fn.countAll().as('count'), fn.sum('revision').as('revisions')])
    .where('root', '=', root),
);

/** Caches the placeholders of a root task or session. Rows and revisions only ever grow, so their sum shows whether it is stale. */
export class Vault {
  readonly known = new KnownValues();
  readonly byKey = new Map<string, Masked>();
  readonly byPlaceholder = new Map<string, Masked>();
  private readonly highest = new Map<MaskKind, number>();
  private changes = 0;

  constructor(
    private readonly db: Kysely<Database>,
    private readonly root: string,
  ) {}

  /** Loads what other workers have added. */
  async refresh(db: Kysely<Database> = this.db): Promise<this> {
    const [stored] = await countChanges(db, { root: this.root });
    if (Number(stored?.count) + Number(stored?.revisions) === this.changes) return this;
    for (const row of await db.selectFrom('secrets').selectAll().where('root', '=', this.root).execute()) {
      if (this.byPlaceholder.get(row.placeholder)?.revision !== row.revision) this.remember(fromRow(row));
    }
    return this;
  }

  /** Numbers the values under the root task's lock, so that two workers never give one number to two values. */
  async add(findings: Finding[]): Promise<void> {
    const changed = await withLock(this.db, this.root, async (transaction) => {
      await this.refresh(transaction);
      const placeholderFor = this.numbering(findings);
      const entries = findings.flatMap((found): Masked[] => {
        const known = this.byKey.get(keyOf(found));
        if (!known) return [{ ...found, placeholder: placeholderFor(found), revision: 0 }];
        const revised = merged(known, found);
        return revised === known ? [] : [{ ...revised, revision: known.revision + 1 }];
      });
      await insert(
        transaction,
        entries.map((entry) => toRow(this.root, entry)),
      );
      return entries;
    });
    for (const entry of changed) this.remember(entry);
  }

  async copyFrom(root: string): Promise<void> {
    const rows = await this.db.selectFrom('secrets').selectAll().where('root', '=', root).execute();
    await this.refresh();
    await insert(
      this.db,
      rows
        .filter(({ placeholder }) => !this.byPlaceholder.has(placeholder))
        .map((row) => ({ ...row, root: this.root })),
    );
  }

  /** Text that looks like a placeholder stands for itself if that one is still free, and no value then gets it. */
  private numbering(findings: Finding[]): (found: Finding) => string {
    const free = findings.filter((found) => found.class === 'literal' && !this.byPlaceholder.has(found.value));
    const reserved = new Set(free.map(({ value }) => value));
    const highest = new Map(this.highest);
    return ({ kind, value, spelling }) => {
      if (reserved.has(value) && !spelling) return value;
      for (;;) {
        highest.set(kind, (highest.get(kind) ?? 0) + 1);
        const placeholder = `[${kind}_${highest.get(kind)}]`;
        if (!reserved.has(placeholder) && !this.byPlaceholder.has(placeholder)) return placeholder;
      }
    };
  }

  private remember(entry: Masked): void {
    const { placeholder, kind, value, revision } = entry;
    const earlier = this.byPlaceholder.get(placeholder)?.revision ?? -1;
    if (revision <= earlier) return;
    this.changes += revision - earlier;
    this.byKey.set(keyOf(entry), entry);
    this.byPlaceholder.set(placeholder, entry);
    if (entry.class === 'literal') return;
    this.highest.set(kind, Math.max(this.highest.get(kind) ?? 0, Number(placeholder.slice(kind.length + 2, -1))));
    if (value !== literalSecret) this.known.add(value, { kind, class: entry.class });
  }
}

const vaults = new WeakMap<Kysely<Database>, LRUCache<string, Vault>>();

export function vaultOf(db: Kysely<Database>, root: string): Vault {
  const recent = vaults.get(db) ?? new LRUCache<string, Vault>({ max: 500 });
  const known = recent.get(root);
  if (known) return known;
  const vault = new Vault(db, root);
  vaults.set(db, recent.set(root, vault));
  return vault;
}

/** For rows that were deleted: those of one root task, or of any. */
export function forgetVaults(db: Kysely<Database>, root?: string): void {
  if (root === undefined) vaults.delete(db);
  else vaults.get(db)?.delete(root);
}

/** What these placeholders stand for, as far as a caller or approver may see it. A known credential never leaves. */
export async function originalsForReader(
  store: Store,
  root: string,
  placeholders: string[],
): Promise<[placeholder: string, Original][]> {
  const { byPlaceholder } = await vaultOf(store.db, (await store.tasks.get(root))?.vault ?? root).refresh();
  return placeholders.flatMap((placeholder): [string, Original][] => {
    const masked = byPlaceholder.get(placeholder);
    if (!masked || masked.class === 'known' || masked.class === 'unclassed') return [];
    const { value, isNumber, spelling } = masked;
    return [[placeholder, { value, isNumber, spelling }]];
  });
}

// Where a masked value came from. Names are kept as digests, because a name may itself be long or secret.

const originOf = (...parts: string[]): string => digest(...parts).slice(0, 16);
/** A list of records repeats the same few fields. */
const fieldOrigins = new LRUCache<string, string>({ max: 1_000, memoMethod: (field) => originOf(field) });

/** The field that the stretch fills, or the field and link of which it is a part. */
function originsInField(text: string, { start, end }: Pick<Span, 'start' | 'end'>, field?: string): string[] {
  if (!field) return [];
  if (end === text.length && (start === 0 || start === credentialSpan(text, 0).start))
    return [fieldOrigins.memo(field)];
  return text.length <= 20_000 && isLink(text) ? [originOf(field, text)] : [];
}

export function originsOf(text: string, span: Span, field?: string): string[] {
  return [...originsInField(text, span, field), ...(span.name ? [originOf(span.name)] : [])];
}

/** Whether the placeholder fills a field of the name that its value came from, alone or in its unchanged link. */
export function staysInItsField(
  placeholder: string,
  text: string,
  field: string | undefined,
  entries: ReadonlyMap<string, { value: string; origins: string[] }>,
): boolean {
  if (!field) return false;
  const { origins = [] } = entries.get(placeholder) ?? {};
  if (text.slice(credentialSpan(text, 0).start) === placeholder) return origins.includes(originOf(field));
  if (!isLink(text)) return false;
  const link = text.replace(placeholders, (name) => entries.get(name)?.value ?? name);
  return origins.includes(originOf(field, link));
}
