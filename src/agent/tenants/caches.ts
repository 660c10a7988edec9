import { forgetVaults } from '../../platform/redaction/vault.js';
import { maskedTexts } from '../../runtime/prompts/attachments.js';
import { forgetShapes } from '../../runtime/prompts/result-shapes.js';
import type { Runtime } from '../../runtime/task-context.js';

/** Drops what this process remembers of any one task or principal, for when rows have left the store. */
export function clearCaches({ store, agents }: Pick<Runtime, 'store' | 'agents'>): void {
  store.tasks.clearCache();
  store.artifacts.clearCache();
  forgetVaults(store.db);
  forgetShapes(agents.values());
  maskedTexts.clear();
}
