import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultTaskQueue } from '../../core/names.js';
import type { Agent } from '../../define/agents/agent.js';
import { withTeams } from '../../define/agents/define-agent.js';
import type { Server } from '../../server/locate.js';
import { createHome, homeFolder } from '../../server/settings.js';

function queueFile(): string {
  return join(homeFolder(), 'task-queue');
}

/** The queue that `ynuo run` has used on a shared server from this folder, if any. */
export function findOwnQueue(): string | undefined {
  return existsSync(queueFile()) ? readFileSync(queueFile(), 'utf8').trim() : undefined;
}

/** A queue that nobody else has work on. Its name is kept, so that a later command can resume its tasks. */
function ownQueue(): string {
  const known = findOwnQueue();
  if (known) return known;
  createHome(homeFolder());
  const draft = `${queueFile()}.${process.pid}`;
  writeFileSync(draft, `ynuo-run-${randomBytes(6).toString('hex')}\n`);
  try {
    // Of two commands that start at once, one makes the link and both read its name.
    linkSync(draft, queueFile());
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
  return readFileSync(queueFile(), 'utf8').trim();
}

/** The queues of a command that brings its own workers. On a shared server, other queues are left to their workers. */
export function chooseQueues(
  agents: Agent[],
  { embedded }: Server,
  named?: string,
): { taskQueue: string; queues: Map<string, Agent[]> } {
  const taskQueue = named ?? (embedded ? defaultTaskQueue : ownQueue());
  return { taskQueue, queues: embedded ? withMemberQueues(agents, taskQueue) : new Map([[taskQueue, agents]]) };
}

/** The agents on their queue, and each member of their teams on the queue that it names. */
export function withMemberQueues(agents: Agent[], taskQueue: string): Map<string, Agent[]> {
  const queues = new Map([[taskQueue, [...agents]]]);
  for (const member of withTeams(agents).flatMap(({ team = [] }) => team)) {
    if (!member.taskQueue || member.taskQueue === taskQueue) continue;
    const served = queues.get(member.taskQueue) ?? [];
    if (!served.includes(member)) queues.set(member.taskQueue, [...served, member]);
  }
  return queues;
}
