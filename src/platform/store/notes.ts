import type { Kysely, Selectable } from 'kysely';
import type { Json } from '../../core/json.js';
import { digest } from '../digest.js';
import { withLock } from './dialect.js';
import { belongsTo, isReadableBy, type Owner, ownerFrom, ownerKey } from './owners.js';
import type { Database } from './schema.js';
import type { Store } from './store.js';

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
