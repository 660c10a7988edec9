import { type Kysely, sql } from 'kysely';
import { similarity } from '../search.js';
import { isPostgres } from './dialect.js';
import { isReadableBy, type Owner } from './owners.js';
import type { Database } from './schema.js';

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
