// The store's part of `erase`. The client has asked Temporal which tasks have ended, and deletes their workflows.
import type { ErasureActivities, StoredTask } from '../../core/contracts/controls.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import {
  eraseMemory,
  erasePrunedTasks,
  eraseTree,
  scrubFile,
  tasksOfPrincipal,
  usedResources,
} from '../../platform/store/removal/erasure.js';
import { announceErasure } from '../../platform/store/store.js';
import type { Runtime } from '../../runtime/task-context.js';
import { clearCaches } from './caches.js';

export function erasureIn({ store, agents }: Pick<Runtime, 'store' | 'agents'>): ErasureActivities {
  const { db } = store;

  async function findTask(principal: string, namespace: string): Promise<StoredTask | undefined> {
    for (let after: StoredTask | undefined; ; ) {
      const page = await tasksOfPrincipal(db, { principal, after });
      const found = page.find((task) => task.namespace === namespace);
      if (found || page.length === 0) return found;
      after = page.at(-1);
    }
  }

  return {
    listStoredTasks: (input) => tasksOfPrincipal(db, input),

    async eraseTasks({ roots }) {
      let used = false;
      for (const root of roots) {
        used ||= await usedResources(db, root);
        await eraseTree(db, root);
      }
      return { usedResources: used };
    },

    async eraseRemainder({ principal, namespace }) {
      const newcomer = await findTask(principal, namespace);
      if (newcomer) {
        const message = `The principal's task ${quote(newcomer.taskId)} began during the erasure, which is unfinished. Erase them again once it has ended.`;
        throw new YnuoError('open_tasks', message);
      }
      await erasePrunedTasks(db, principal);
      await store.files.removeUploadsOf(principal);
      const removed = await eraseMemory(db, principal);
      await announceErasure(db);
      clearCaches({ store, agents });
      const message = `The free pages of ${store.name} may still hold deleted rows, because it is too large or too busy to be rewritten now. Stop the workers and run SQLite's VACUUM on it.`;
      return { ...removed, unreached: (await scrubFile(db)) ? [] : [{ code: 'free_pages', message }] };
    },
  };
}
