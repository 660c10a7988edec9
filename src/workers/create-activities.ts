import { type Activities, activitiesFor } from '../activities/index.js';
import { YnuoError } from '../core/errors.js';
import { checkOptions, list, required } from '../core/fields.js';
import { checkAgents } from '../define/agents/check-agents.js';
import { StoreOutage } from '../platform/store/outage.js';
import type { Runtime } from '../runtime/task-context.js';
import { livenessSetting } from '../server/settings.js';
import { type ActivitiesOptions, activitiesFields, closeRuntime, openRuntime } from './runtime.js';

/**
 * Ynuo's activities, for a worker that you already have. Its workflows must re-export `ynuo/workflows`.
 * The store and any MCP servers are opened at first use. Call `close` once the worker has stopped.
 */
export function createActivities(options: ActivitiesOptions): Activities & { close(): Promise<void> } {
  checkOptions('createActivities', options, { ...activitiesFields, agents: required(list) });
  checkAgents(options.agents);
  livenessSetting(options.liveness);
  let pending: Promise<Runtime> | undefined;
  const open = (): Promise<Runtime> => {
    pending ??= openRuntime(options).catch((error) => {
      pending = undefined;
      // A `YnuoError` would fail the task, which must wait for the store instead.
      throw error instanceof YnuoError && /^store_|_store$/.test(error.code) ? new StoreOutage(error.message) : error;
    });
    return pending;
  };
  const close = async (): Promise<void> => void (await pending?.then(closeRuntime));
  // Not enumerable, or the worker would take it for an activity.
  return Object.defineProperty(activitiesFor(open), 'close', { value: close }) as Activities & {
    close(): Promise<void>;
  };
}
