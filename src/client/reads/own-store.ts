// The store that a client or a command reads in its own process. Nothing here needs Temporal.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { YnuoError } from '../../core/errors.js';
import { sqliteFileName } from '../../core/names.js';
import type { OpenRecord, QueueCheck } from '../../record/open-record.js';
import { homeFolder, setting } from '../../server/settings.js';

interface StoreOptions {
  home?: string;
  databaseUrl?: string | false;
}

export class OwnStore {
  readonly home: string;
  readonly databaseUrl?: string;
  /** The caller has named the store. One that merely lies in a folder may be a leftover. */
  readonly isNamed: boolean;
  #opening?: Promise<OpenRecord | undefined>;

  constructor(
    { home, databaseUrl = setting('YNUO_DATABASE_URL') }: StoreOptions,
    /** Throws `older_worker` to leave a store of an earlier format as it is. */
    private readonly checkUpgrade: QueueCheck = leaveToWorkers,
  ) {
    this.home = homeFolder(home);
    this.databaseUrl = databaseUrl || undefined;
    this.isNamed = home !== undefined || this.databaseUrl !== undefined;
  }

  /** A worker may make the store after the client has started, so it is looked for until it is there. */
  async open(): Promise<OpenRecord | undefined> {
    if (!this.#opening && !this.databaseUrl && !existsSync(join(this.home, sqliteFileName))) return undefined;
    this.#opening ??= import('../../record/open-record.js').then(({ openRecord }) =>
      openRecord(this.home, this.databaseUrl, this.checkUpgrade),
    );
    const opening = this.#opening;
    let opened: OpenRecord | undefined;
    try {
      opened = await opening;
      return opened;
    } finally {
      if (!opened && this.#opening === opening) this.#opening = undefined;
    }
  }

  async isOutage(error: unknown): Promise<boolean> {
    return (await this.#opening?.catch(() => undefined))?.isOutage(error) ?? false;
  }

  async close(): Promise<void> {
    const opened = await this.#opening?.catch(() => undefined);
    this.#opening = undefined;
    await opened?.store.close();
  }
}

async function leaveToWorkers(): Promise<never> {
  throw new YnuoError('older_worker', 'The store has an earlier format.');
}
