// Files are rows of the artifacts table. One that no task owns yet has its time and its principal in place of a root.

import type { Kysely } from 'kysely';
import type { AttachmentInfo } from '../../../core/attachments.js';
import { digest } from '../../digest.js';
import { principalKey } from '../owners.js';
import type { Database } from '../schema.js';

export interface StoredAttachment extends AttachmentInfo {
  ref: string;
  /** An estimate of the room that it takes in a model's window. */
  tokens: number;
  untrusted?: boolean;
  /** For one of an earlier task of the session: 1 for the task before this one. */
  turnsAgo?: number;
}

export interface StoredFile {
  mediaType: string;
  bytes: Buffer;
}

/** Sorts after every root, since those are hexadecimal. */
const unowned = 'upload';
const abandonedAfter = 24 * 3_600_000;

export class Files {
  constructor(
    private readonly db: Kysely<Database>,
    private readonly source?: Files,
  ) {}

  /** Without `root`, it counts as abandoned a day later, unless a task has called `keep`. */
  async put(
    ref: string,
    { mediaType, bytes }: StoredFile,
    owner: { root?: string; principal?: string },
  ): Promise<void> {
    const { root = `${unowned}${Date.now()}:${principalKey(owner.principal)}` } = owner;
    const json = JSON.stringify({ mediaType, data: bytes.toString('base64') });
    await this.db
      .insertInto('artifacts')
      .values({ ref, root, json })
      .onConflict((conflict) => conflict.column('ref').doUpdateSet({ root }).where('artifacts.root', '>', unowned))
      .execute();
  }

  async getBase64(ref: string): Promise<{ mediaType: string; data: string } | undefined> {
    const row = await this.db.selectFrom('artifacts').select('json').where('ref', '=', ref).executeTakeFirst();
    return row ? JSON.parse(row.json) : this.source?.getBase64(ref);
  }

  async get(ref: string): Promise<StoredFile | undefined> {
    const file = await this.getBase64(ref);
    return file && { mediaType: file.mediaType, bytes: Buffer.from(file.data, 'base64') };
  }

  /** Makes the files the task's, so that they are removed with it. */
  async keep(root: string, refs: string[]): Promise<void> {
    if (refs.length === 0) return;
    await this.db.updateTable('artifacts').set({ root }).where('ref', 'in', refs).where('root', '>', unowned).execute();
  }

  async remove(refs: string[]): Promise<void> {
    if (refs.length > 0) await this.db.deleteFrom('artifacts').where('ref', 'in', refs).execute();
  }

  async removeUploadsOf(principal: string): Promise<void> {
    const uploads = this.db.deleteFrom('artifacts').where('root', '>', unowned);
    await uploads.where('root', 'like', `%:${principalKey(principal)}`).execute();
  }

  async removeAbandoned(now = Date.now()): Promise<void> {
    const uploads = this.db.deleteFrom('artifacts').where('root', '>', unowned);
    await uploads.where('root', '<', `${unowned}${now - abandonedAfter}`).execute();
  }
}

/** `key` tells the files of one root task apart, so no key leads to another task's file. */
export function fileRef(root: string, key: string): string {
  return digest('file', root, key);
}
