// A small and a large store, for benchmarks that compare one read in both.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openStore } from '../../dist/platform/store/store.js';
import { recordOf } from '../../dist/record/open-record.js';
import { query, startPostgres } from './postgres.mjs';

/** `sizes` has each store's name and size. `use` gets their records in that order, once `fill` has filled them. */
export async function withStores(database, sizes, fill, use) {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-stores-'));
  const postgres = database === 'postgres' ? await startPostgres() : undefined;
  const records = [];
  try {
    for (const [name, size] of Object.entries(sizes)) {
      if (postgres) await query(postgres.url, `create database ${name}`);
      const [folder, url] = [join(home, name), postgres?.url.replace(/postgres$/, name)];
      const store = await openStore(folder, url);
      records.push({ ...recordOf(store, home), store, folder, url, size });
      await fill?.({ store, folder, url, size });
    }
    return await use(records);
  } finally {
    for (const { store } of records) await store.close();
    await postgres?.stop();
    rmSync(home, { recursive: true, force: true });
  }
}
