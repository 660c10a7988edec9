// The pieces of a task's answer are rows of its log, so that followers get them in one order with its events.
import { randomUUID } from 'node:crypto';
import type { Kysely } from 'kysely';
import { type Work, withLock } from '../database/dialect.js';
import type { Database } from '../schema.js';
import { appendRow, type EventOwner, textTypes } from './events.js';

interface Piece {
  text?: string;
  /** Names the attempt that wrote it. */
  writer: string;
}

/** Keeps a piece well within one page of a follower. */
const pieces = /.{1,20000}/gsu;

/** Writes an answer for one attempt of an activity. Its first write voids what any earlier attempt wrote. */
export class AnswerPieces {
  private readonly writer = randomUUID().slice(0, 8);
  private written = 0;

  constructor(
    private readonly db: Kysely<Database>,
    private readonly task: EventOwner,
  ) {}

  async write({ reset, text }: { reset: boolean; text: string }): Promise<void> {
    const work: Work<number> = async (transaction) => {
      const last = await this.rows(transaction).orderBy('position', 'desc').limit(1).executeTakeFirst();
      // A worker that stalled must not add to the answer of the attempt that took over from it.
      if (this.written > 0 && last && (JSON.parse(last.entry) as Piece).writer !== this.writer) return this.written;
      return this.append(transaction, (reset || this.written === 0) && last?.type === 'text', text);
    };
    this.written = await withLock(this.db, this.task.root, work, { shared: true });
  }

  /** Makes the pieces since the last reset add up to this text, whoever wrote them. */
  complete(answer: string): Promise<void> {
    return withLock(this.db, this.task.root, async (transaction) => {
      const rows = await this.rows(transaction).orderBy('position').execute();
      const current = rows.slice(rows.findLastIndex(({ type }) => type === 'text_reset') + 1);
      const sent = current.map(({ entry }) => (JSON.parse(entry) as Piece).text).join('');
      const goesOn = answer.startsWith(sent);
      await this.append(transaction, !goesOn, goesOn ? answer.slice(sent.length) : answer);
    });
  }

  /** Returns how many rows this writer has then written. */
  private async append(db: Kysely<Database>, reset: boolean, text: string): Promise<number> {
    const { task, writer } = this;
    let { written } = this;
    const add = (type: string, piece: Piece): Promise<unknown> =>
      appendRow(db, task, `text:${writer}:${written++}`, type, piece);
    if (reset) await add('text_reset', { writer });
    for (const piece of text.match(pieces) ?? []) await add('text', { text: piece, writer });
    return written;
  }

  private rows(db: Kysely<Database>) {
    return db
      .selectFrom('events')
      .select(['type', 'entry'])
      .where('root', '=', this.task.root)
      .where('type', 'in', textTypes);
  }
}
