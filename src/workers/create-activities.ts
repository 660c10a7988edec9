import { Context } from '@temporalio/activity';
import { type Activities, activitiesFor } from '../activities/index.js';
import { YnuoError } from '../core/errors.js';
import { checkAgents } from '../define/agents/define-agent.js';
import * as is from '../platform/options.js';
import { StoreOutage } from '../platform/store/database/outage.js';
import type { Runtime } from '../runtime/task-context.js';
import { livenessSetting } from '../server/settings.js';
import { reportGauges } from './gauges.js';
import { newLeaseId } from './lease.js';
import { type ActivitiesOptions, activitiesFields, closeRuntime, keepLease, openRuntime } from './runtime.js';

/** Such a worker can't reach Temporal before its first activity, so it may never take over from a dead one. */
const ownHeartbeatTimeout = 3_500;

/**
 * Ynuo's activities, for a worker that you already have. Its workflows must re-export `ynuo/workflows`.
 * The store and any MCP servers are opened at first use. Call `close` once the worker has stopped.
 */
export function createActivities(options: ActivitiesOptions): Activities & { close(): Promise<void> } {
  is.checkOptions('createActivities', options, is.options({ ...activitiesFields, agents: is.list }, 'agents'));
  checkAgents(options.agents);
  const liveness = livenessSetting(options.liveness);
  let lease: ReturnType<typeof keepLease> | undefined;
  let stopGauges: (() => Promise<void>) | undefined;
  let pending: Promise<Runtime> | undefined;
  const withLease = (runtime: Runtime): Runtime => {
    const context = Context.current();
    const { namespace, taskQueue } = context.info;
    // Temporal's mock environment has no client.
    lease = keepLease(runtime, options, () => context.client, { id: newLeaseId(), namespace });
    stopGauges = reportGauges(runtime, () => context.client, { namespace, taskQueue });
    return Object.assign(runtime, { heartbeatTimeout: liveness ?? ownHeartbeatTimeout });
  };
  const open = (): Promise<Runtime> => {
    pending ??= openRuntime(options)
      .then(withLease)
      .catch((error) => {
        pending = undefined;
        // A `YnuoError` would fail the task, which must wait for the store instead.
        throw error instanceof YnuoError && /^store_|_store$/.test(error.code) ? new StoreOutage(error.message) : error;
      });
    return pending;
  };
  const close = async (): Promise<void> => {
    const runtime = await pending;
    await stopGauges?.();
    await lease?.close();
    if (runtime) await closeRuntime(runtime);
  };
  // Not enumerable, or the worker would take it for an activity.
  return Object.defineProperty(activitiesFor(open), 'close', { value: close }) as Activities & {
    close(): Promise<void>;
  };
}
