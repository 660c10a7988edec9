// The audit as the client and the command line give it, from a store of their own or through a worker.
import type { AuditEntry } from '../../core/contracts/audit.js';
import type { Read } from '../../core/contracts/record.js';
import { YnuoError } from '../../core/errors.js';
import type { Agent } from '../../define/agents/agent.js';
import { type PointInTime, periodOf } from '../options/period.js';

/** An entry must match all that is given. */
export interface AuditOptions {
  /** A task's ID, with its sub-agents. Only this shows the entries of a dry run. */
  task?: string;
  labels?: Record<string, string>;
  tool?: string;
  /** A name, or the agent itself, with its sub-agents. */
  agent?: string | Pick<Agent, 'name'>;
  /** An ID. */
  principal?: string;
  /** The entries from this moment on, and before `until`. */
  since?: PointInTime;
  until?: PointInTime;
  /** A queue whose workers use the store. Default: the client's. */
  taskQueue?: string;
}

export async function* readAudit(read: Read, options: AuditOptions & { agent?: string }): AsyncGenerator<AuditEntry> {
  const { task: taskId, labels, tool, agent, principal } = options;
  const { since, until } = periodOf(options);
  if (since !== undefined && until !== undefined && since >= until)
    throw new YnuoError('invalid_options', 'The period is empty: "since" must be earlier than "until".');
  for (let after: number | undefined = 0; after !== undefined; ) {
    const filter = { taskId, labels, tool, agent, principal, since, until };
    const page: { entries: AuditEntry[]; next?: number } = await read('readAudit', { ...filter, after });
    yield* page.entries;
    after = page.next;
  }
}
