// A large value is stored in pieces, so that neither driver holds copies of all of it. Each piece is a row under the
// same root, and the value's own row lists them. That row is written last, so nobody finds half a value.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Kysely } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Value } from '../../../core/contracts/common.js';
import { YnuoError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import { ceilings } from '../../../core/limits.js';
import { digestText } from '../../digest.js';
import { collectGarbageFor } from '../../garbage.js';
import { isLarge, jsonParts } from '../../json-parts.js';
import type { Database } from '../schema.js';

type Piece = [ref: string, chars: number];
type Parts = Iterable<string> | AsyncIterable<string>;

/** More than any value that travels inline. */
const pieceChars = 1_500_000;
/** No JSON starts so. */
const listMark = 'pieces:';

function piecesIn(row: string): Piece[] | undefined {
  return row.startsWith(listMark) ? JSON.parse(row.slice(listMark.length)) : undefined;
}

/** Values too large for a history. An artifact never changes, and belongs to one root task. */
export class Artifacts {
  // Every item of a forEach reads the same list, which must not be parsed again each time.
  private readonly parsed = new LRUCache<string, { value: Json }>({ max: 5_000, maxSize: ceilings.resultBytes });
  private lastLargeRead: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly db: Kysely<Database>,
    private readonly source?: Artifacts,
  ) {}

  async put(root: string, value: unknown): Promise<string> {
    return ((await this.save(root, value, 0)) as { ref: string }).ref;
  }

  /** The result is shared with other readers: copy it before changing it. */
  async get<T = Json>(ref: string): Promise<T> {
    const cached = this.parsed.get(ref);
    if (cached) return cached.value as T;
    const row = await this.readRow(ref);
    const pieces = piecesIn(row);
    if (!pieces) return this.parse(ref, row) as T;
    // One at a time, since parsing needs the whole text beside the value.
    const reading = this.lastLargeRead.then(async () => {
      return this.parsed.get(ref)?.value ?? this.parse(ref, await this.join(pieces));
    });
    const forget = (): void => {};
    this.lastLargeRead = reading.then(forget, forget);
    return reading as Promise<T>;
  }

  /** A stretch of a value's JSON text, and the length of all of it. Another task's artifact counts as missing. */
  async getText(ref: string, root: string, start: number, end: number): Promise<{ text: string; length: number }> {
    const row = await this.readRow(ref, root);
    const pieces = piecesIn(row);
    if (!pieces) return { text: row.slice(start, end), length: row.length };
    let [text, length] = ['', 0];
    for (const [piece, chars] of pieces) {
      if (length < end && start < length + chars)
        text += (await this.readRow(piece)).slice(Math.max(0, start - length), end - length);
      length += chars;
    }
    return { text, length };
  }

  /** A rerun's results may be another root task's, and go when that is pruned. */
  async belongsTo(root: string, ref: string): Promise<boolean> {
    const row = await this.db.selectFrom('artifacts').select('root').where('ref', '=', ref).executeTakeFirst();
    return row?.root === root;
  }

  /** The value itself where it is small, and otherwise a reference to it. */
  async save(root: string, value: unknown, inlineBytes: number = ceilings.inlineBytes): Promise<Value> {
    if (isLarge(value)) return this.saveJson(root, jsonParts(value), inlineBytes);
    return this.saveWhole(root, JSON.stringify(value) ?? 'null', inlineBytes);
  }

  /** As `save` for the list of these values, none of which is parsed. */
  saveList(root: string, values: Value[]): Promise<Value> {
    return this.saveJson(root, this.partsOfList(values), ceilings.inlineBytes);
  }

  async load(value: Value): Promise<Json> {
    return 'inline' in value ? value.inline : this.get(value.ref);
  }

  clearCache(): void {
    this.parsed.clear();
  }

  private async *partsOfList(values: Value[]): AsyncGenerator<string> {
    yield '[';
    for (const [index, value] of values.entries()) {
      if (index > 0) yield ',';
      const row = 'inline' in value ? JSON.stringify(value.inline) : await this.readRow(value.ref);
      const pieces = piecesIn(row);
      if (pieces) for (const [piece] of pieces) yield await this.readRow(piece);
      else yield row;
    }
    yield ']';
  }

  private async saveJson(root: string, parts: Parts, inlineBytes: number): Promise<Value> {
    const pieces: Piece[] = [];
    let [json, bytes] = ['', 0];
    const storePiece = async (): Promise<void> => {
      pieces.push([await this.writeRow(root, json), json.length]);
      json = '';
      // SQLite's driver is synchronous, and heartbeats must get their turn.
      await nextTurn();
    };
    for await (const part of parts) {
      if (json.length > pieceChars) await storePiece();
      json += part;
      bytes += Buffer.byteLength(part);
    }
    if (pieces.length === 0) return this.saveWhole(root, json, inlineBytes);
    await storePiece();
    return { ref: await this.writeRow(root, listMark + JSON.stringify(pieces)), bytes };
  }

  private saveWhole(root: string, json: string, inlineBytes: number): Value | Promise<Value> {
    const bytes = Buffer.byteLength(json);
    if (bytes <= inlineBytes) return { inline: JSON.parse(json) };
    return this.writeRow(root, json).then((ref) => ({ ref, bytes }));
  }

  private parse(ref: string, json: string): Json {
    const value: Json = JSON.parse(json);
    this.parsed.set(ref, { value }, { size: json.length });
    return value;
  }

  private async join(pieces: Piece[]): Promise<string> {
    collectGarbageFor(pieces.reduce((sum, [, chars]) => sum + chars, 0));
    let json = '';
    for (const [piece] of pieces) json += await this.readRow(piece);
    return json;
  }

  private async readRow(ref: string, root?: string): Promise<string> {
    const row = await this.db.selectFrom('artifacts').selectAll().where('ref', '=', ref).executeTakeFirst();
    if (row && (root === undefined || row.root === root)) return row.json;
    if (this.source) return this.source.readRow(ref, root);
    throw new YnuoError(
      'artifact_missing',
      `The task has no value "${ref}" in this store. Check the reference, and YNUO_DATABASE_URL or YNUO_HOME.`,
    );
  }

  private async writeRow(root: string, json: string): Promise<string> {
    const ref = digestText(root + json);
    await this.db
      .insertInto('artifacts')
      .values({ ref, root, json })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return ref;
  }
}
