import { type Kysely, type Selectable, sql } from 'kysely';
import type { Json } from '../../../core/json.js';
import { digest } from '../../digest.js';
import { similarity } from '../../search.js';
import { isPostgres, withLock } from '../database/dialect.js';
import { belongsTo, isReadableBy, type Owner, ownerFrom, ownerKey } from '../owners.js';
import type { Database } from '../schema.js';
import type { Store } from '../store.js';

type NoteKind = 'preference' | 'lesson' | 'arguments';

export interface NoteDraft {
  kind: NoteKind;
  /** An owner has one note of a kind on a subject, so a new one replaces the one that it contradicts. */
  subject: string;
  text: string;
  /** Further words to find the note by. No model sees them. */
  about?: string;
  /** A preference that bears on every task, such as the language to answer in. */
  standing?: boolean;
  correction?: { tool: string; from: Json; to: Json };
}

export interface Note extends NoteDraft, Owner {
  id: string;
  /** When the task that wrote it started, in milliseconds since the epoch. */
  at: number;
}

const maxNotesPerKind = 2_000;

export function noteId(owner: Owner, { kind, subject }: Pick<NoteDraft, 'kind' | 'subject'>): string {
  return digest(ownerKey(owner), kind, subject).slice(0, 16);
}

function noteOf({ id, owner, at, note }: Selectable<Database['notes']>): Note {
  return { id, ...ownerFrom(owner), at, ...JSON.parse(note) };
}

export class Notes {
  private readonly db: Kysely<Database>;

  constructor(store: Store) {
    this.db = store.db;
  }

  /** A note never replaces one from a later task. Beyond the limit, the oldest notes of that kind are deleted. */
  async put(noteOwner: Owner, at: number, drafts: NoteDraft[]): Promise<void> {
    if (drafts.length === 0) return;
    const owner = ownerKey(noteOwner);
    await withLock(this.db, owner, async (db) => {
      for (const draft of drafts) {
        const note = JSON.stringify(draft);
        await db
          .insertInto('notes')
          .values({ id: noteId(noteOwner, draft), owner, kind: draft.kind, at, note })
          .onConflict((conflict) =>
            conflict.column('id').doUpdateSet({ at, note, undivided: null }).where('notes.at', '<=', at),
          )
          .execute();
      }
      for (const kind of new Set(drafts.map((draft) => draft.kind))) {
        const latest = db.selectFrom('notes').select('id').where('owner', '=', owner).where('kind', '=', kind);
        await db
          .deleteFrom('notes')
          .where((where) => where.and({ owner, kind }))
          .where('id', 'not in', latest.orderBy('at', 'desc').limit(maxNotesPerKind))
          .execute();
      }
    });
  }

  async find(owner: Owner, about: Pick<NoteDraft, 'kind' | 'subject'>): Promise<Note | undefined> {
    const ids = [noteId(owner, about), noteId({ agent: owner.agent }, about)];
    const row = await this.ordered().where('id', 'in', ids).where(isReadableBy(owner)).executeTakeFirst();
    return row && noteOf(row);
  }

  /** Latest first, as is `all`. */
  async list(owner: Owner, kinds: NoteKind[]): Promise<Note[]> {
    const rows = await this.ordered().where(isReadableBy(owner)).where('kind', 'in', kinds).execute();
    // A context's own note replaces an undivided one on its subject.
    const ids = new Set(rows.map(({ id }) => id));
    return rows.map(noteOf).filter((note) => note.context === owner.context || !ids.has(noteId(owner, note)));
  }

  async all(whose: Partial<Owner> = {}): Promise<Note[]> {
    return (await this.ordered().where(belongsTo(whose)).execute()).map(noteOf);
  }

  async remove(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.db.deleteFrom('notes').where('id', 'in', ids).execute();
  }

  private ordered() {
    return this.db.selectFrom('notes').selectAll().orderBy('at', 'desc').orderBy('id');
  }
}

interface Embedded {
  note: string;
  /** The digest of the passages that the vectors were made from. */
  passages: string;
  /** One of unit length for each passage. */
  vectors: Float32Array[];
}

const maxPgvectorDimensions = 16_000;

/** The embeddings of notes, kept apart for each model. A row holds a note's vectors end to end. */
export class NoteVectors {
  constructor(
    private readonly db: Kysely<Database>,
    private readonly pgvector?: string,
  ) {}

  /** What each note's vectors were made from, by the ID of the note. */
  async digests(owner: Owner, model: string): Promise<Map<string, string>> {
    const rows = await this.rowsOf(owner, model).select(['id', 'passages']).execute();
    return new Map(rows.map(({ id, passages }) => [id, passages]));
  }

  async put(model: string, embedded: Embedded[]): Promise<void> {
    // In one order, so that two workers who embed the same notes can't deadlock.
    const rows = embedded
      .toSorted((a, b) => a.note.localeCompare(b.note))
      .map(({ note, passages, vectors }) => {
        const numbers = vectors.flatMap((vector) => [...vector]);
        const column = isPostgres(this.db) ? numbers : new Uint8Array(Float32Array.from(numbers).buffer);
        return { note, model, passages, vectors: column };
      });
    await this.db
      .insertInto('note_vectors')
      .values(rows)
      .onConflict((conflict) =>
        conflict.columns(['note', 'model']).doUpdateSet(({ ref }) => ({
          passages: ref('excluded.passages'),
          vectors: ref('excluded.vectors'),
        })),
      )
      .execute();
  }

  /** By the ID of the note: for each vector asked, its cosine with the note's closest passage. */
  async compare(owner: Owner, model: string, asked: Float32Array[]): Promise<Map<string, number[]>> {
    const dimensions = asked[0]?.length;
    if (!dimensions) return new Map();
    const rows = this.rowsOf(owner, model).select('id');
    if (this.pgvector && dimensions <= maxPgvectorDimensions) {
      const compared = await rows.select(cosinesInPostgres(this.pgvector, asked, dimensions).as('cosines')).execute();
      return new Map(compared.map(({ id, cosines }) => [id, cosines]));
    }
    const stored = await rows.select('vectors').execute();
    return new Map(stored.map(({ id, vectors }) => [id, cosinesInProcess(vectors, asked, dimensions)]));
  }

  private rowsOf(owner: Owner, model: string) {
    return this.db
      .selectFrom('note_vectors')
      .innerJoin('notes', 'notes.id', 'note_vectors.note')
      .where(isReadableBy(owner))
      .where('model', '=', model);
  }
}

/** An exact scan, with no index: ranking needs the score of each of an owner's notes, and their number is capped. */
function cosinesInPostgres(pgvector: string, asked: Float32Array[], dimensions: number) {
  const [vector, innerProduct] = [sql.id(pgvector, 'vector'), sql.id(pgvector, 'inner_product')];
  const best = asked.map((wanted) => sql`max(${innerProduct}(passage, ${`[${wanted.join()}]`}::${vector}))`);
  // "offset 0" has each passage cut out once, and not once for each vector asked.
  return sql<number[]>`(
    select array[${sql.join(best)}] from (
      select vectors[start : start + ${sql.lit(dimensions - 1)}]::${vector} as passage
      from generate_series(1, cardinality(vectors), ${sql.lit(dimensions)}) as start offset 0
    ) as cut)`;
}

function cosinesInProcess(column: Uint8Array | number[], asked: Float32Array[], dimensions: number): number[] {
  const numbers = Array.isArray(column) ? Float32Array.from(column) : new Float32Array(new Uint8Array(column).buffer);
  const passages = Array.from({ length: numbers.length / dimensions }, (_, at) =>
    numbers.subarray(at * dimensions, (at + 1) * dimensions),
  );
  return asked.map((wanted) => Math.max(...passages.map((passage) => similarity(wanted, passage))));
}
