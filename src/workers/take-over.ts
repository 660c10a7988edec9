// Takes back from a dead or blocked worker what Temporal has given it, so that another gets it at once.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { msToTs, optionalTsToMs } from '@temporalio/common';
import { activityType } from '../core/contracts/activities.js';
import { maxSilence } from '../core/limits.js';
import type { Store } from '../platform/store/store.js';
import { activityKey, isNotFound, type PendingActivity, pendingState } from '../runtime/current-run.js';
import type { WorkerLease } from './lease.js';
import type { JudgedLease } from './lease-thread.js';

/** With `before` it is this worker, which may have missed what Temporal gave it before that time. */
type Absentee = JudgedLease & { before?: number };

/**
 * How long Temporal is searched for a dead worker's work. A list shows a new workflow a moment late, and the polls of a
 * machine that has vanished are given work for another minute.
 */
const searchTime = { gone: 2_000, silent: 70_000 };
const minPause = 500;
const pingInterval = 1_000;
const maxWorkflows = 500;
const atOnce = 8;
const requestTimeout = 3_000;
/** By then Temporal's own timeouts have done the job. */
const forgetAfter = 3_600_000;
const forceCloseCause = 17;

export class TakeOver {
  /** When the first search for each dead worker's work began. */
  private readonly diedAt = new Map<string, number>();
  private readonly closing = new AbortController();
  private searching?: Promise<void>;
  private nextSearchAt = 0;
  /** When Temporal came back after an outage, in which an activity or its result may have been lost on the way. */
  private reconnectedAt?: number;
  private namespaceId?: string;

  constructor(
    private readonly lease: WorkerLease,
    private readonly store: Store,
    private readonly client: () => Client,
  ) {
    lease.onRenewal = () => this.review();
    this.watchTemporal().catch(() => {});
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.lease.onRenewal = undefined;
    await Promise.race([this.searching, sleep(requestTimeout, undefined, { ref: false })]);
  }

  private async watchTemporal(): Promise<void> {
    for (let wasDown = false; ; ) {
      await sleep(pingInterval, undefined, { signal: this.closing.signal, ref: false });
      const askedAt = Date.now();
      const answer = await this.ask((service) => service.getSystemInfo({})).catch(() => undefined);
      // The connection retries by itself, so a short outage shows only as a slow answer.
      if (answer && (wasDown || (Date.now() - askedAt > pingInterval && !this.lease.hasStalled)))
        this.reconnectedAt = Date.now();
      wasDown = !answer;
    }
  }

  private review(): void {
    const { leases } = this.lease;
    for (const { id, death, renewedAt } of leases)
      if (death && Date.now() - renewedAt > forgetAfter) this.lease.remove(id);
    const absent = this.absentees(leases);
    const dead = absent.flatMap(({ id, death }) => (death ? [id] : []));
    for (const id of this.diedAt.keys()) if (!dead.includes(id)) this.diedAt.delete(id);
    const newlyDead = dead.filter((id) => !this.diedAt.has(id));
    const startedAt = performance.now();
    if (this.searching || absent.length === 0 || (startedAt < this.nextSearchAt && newlyDead.length === 0)) return;
    for (const id of newlyDead) this.diedAt.set(id, startedAt);
    this.searching = this.search(startedAt)
      .catch(() => {})
      .finally(() => {
        this.searching = undefined;
        this.nextSearchAt = performance.now() + Math.max(minPause, 2 * (performance.now() - startedAt));
      });
  }

  /** The dead and blocked workers of the queue, if this is the first of the others. After an outage, also this one. */
  private absentees(leases: JudgedLease[]): Absentee[] {
    const { own } = this.lease;
    const peers = leases.filter(
      ({ namespace, taskQueue }) => namespace === own.namespace && taskQueue === own.taskQueue,
    );
    const absent = peers.filter(({ id, death, state }) => id !== own.id && (death || state === 'blocked'));
    const [first] = peers.flatMap((peer) => (absent.includes(peer) ? [] : [peer.id])).sort();
    const before = this.reconnectedAt;
    const self = before && Date.now() > before + pingInterval ? peers.filter(({ id }) => id === own.id) : [];
    return [...(first === own.id ? absent : []), ...self.map((lease) => ({ ...lease, before }))];
  }

  /** Throws where Temporal or the store has failed, and the search is to be repeated. */
  private async search(startedAt: number): Promise<void> {
    const absent = this.absentees((await this.lease.renew()) ?? []);
    if (absent.length === 0) return;
    const searched = new Set<string>();
    let failure: unknown;
    const searchIn = async (workflowIds: string[]): Promise<void> => {
      const queue = workflowIds.filter((id) => !searched.has(id) && searched.add(id));
      const work = async (): Promise<void> => {
        for (let id = queue.shift(); id && !this.closing.signal.aborted; id = queue.shift())
          await this.free(id, absent).catch((error) => {
            if (!isNotFound(error)) failure = error;
          });
      };
      await Promise.all(Array.from({ length: atOnce }, work));
      this.closing.signal.throwIfAborted();
    };
    // A lease lacks the work of its last moment, and all workflow tasks.
    await searchIn(absent.flatMap(({ activities }) => activities.map(({ workflowId }) => workflowId)));
    const since = Math.min(...absent.map(({ renewedAt }) => renewedAt)) - maxSilence;
    await searchIn(await this.store.events.activeTasks(since, maxWorkflows));
    await searchIn(await this.openWorkflows());
    if (failure) throw failure;
    for (const { id, death, before } of absent) {
      if (before && before === this.reconnectedAt) this.reconnectedAt = undefined;
      if (death && startedAt - (this.diedAt.get(id) ?? startedAt) >= searchTime[death]) this.lease.remove(id);
    }
  }

  /** The newest first. */
  private async openWorkflows(): Promise<string[]> {
    const { namespace, taskQueue } = this.lease.own;
    const query = `ExecutionStatus = 'Running' and TaskQueue = ${JSON.stringify(taskQueue)}`;
    const { executions } = await this.ask((service) =>
      service.listWorkflowExecutions({ namespace, query, pageSize: maxWorkflows }),
    );
    return executions.map(({ execution }) => execution?.workflowId ?? '');
  }

  private async free(workflowId: string, suspects: Absentee[]): Promise<void> {
    const { namespace } = this.lease.own;
    const { workflowExecutionInfo, pendingActivities, pendingWorkflowTask } = await this.ask((service) =>
      service.describeWorkflowExecution({ namespace, execution: { workflowId } }),
    );
    // A worker may have come back during the search.
    const stillAbsent = this.absentees(this.lease.leases).map(({ id }) => id);
    const absent = suspects.filter(({ id }) => stillAbsent.includes(id));
    const runId = workflowExecutionInfo?.execution?.runId ?? '';
    const fail = async (activity: PendingActivity): Promise<void> => {
      const loser = absent.find((lease) => hasLost(lease, activity, runId));
      if (!loser) return;
      const failure = {
        message: loser.death ? 'Its worker died.' : 'Its worker is blocked, or was cut off from Temporal.',
        applicationFailureInfo: { type: 'worker_lost', nextRetryDelay: msToTs(1) },
      };
      // It may still arrive here.
      if (loser.before) this.lease.distrustArrivals();
      const { activityId } = activity;
      await this.ask((service) =>
        service.respondActivityTaskFailedById({ namespace, workflowId, runId, activityId, failure }),
      );
    };
    await Promise.all(pendingActivities.map(fail));
    if (pendingWorkflowTask?.state === pendingState.started)
      await this.failWorkflowTask(workflowId, runId, absent).catch(() => {});
  }

  /**
   * Temporal has no request that fails a workflow task by its IDs, so this writes them as the server's own token does.
   * If the server refuses that, the task waits for its timeout. A test guards the format.
   */
  private async failWorkflowTask(workflowId: string, runId: string, absent: Absentee[]): Promise<void> {
    const { namespace } = this.lease.own;
    const { history } = await this.ask((service) =>
      service.getWorkflowExecutionHistoryReverse({ namespace, execution: { workflowId, runId }, maximumPageSize: 1 }),
    );
    const { identity, scheduledEventId } = history?.events?.[0]?.workflowTaskStartedEventAttributes ?? {};
    if (!identity || !absent.some((lease) => lease.identity === identity && !lease.before)) return;
    this.namespaceId ??=
      (await this.ask((service) => service.describeNamespace({ namespace }))).namespaceInfo?.id ?? '';
    const version = Number(history?.events?.[0]?.version ?? 0);
    const fields = { 1: this.namespaceId, 2: workflowId, 3: runId, 4: Number(scheduledEventId), 5: 1, 11: version };
    const failure = { message: 'Its worker died or is blocked.' };
    await this.ask((service) =>
      service.respondWorkflowTaskFailed({ namespace, taskToken: protobuf(fields), cause: forceCloseCause, failure }),
    );
  }

  private async ask<T>(request: (service: Client['workflowService']) => Promise<T>): Promise<T> {
    const client = this.client();
    return client.withDeadline(Date.now() + requestTimeout, () => request(client.workflowService));
  }
}

function hasLost(lease: Absentee, activity: PendingActivity, runId: string): boolean {
  const { activityId, attempt, lastWorkerIdentity, lastStartedTime, lastHeartbeatTime } = activity;
  if (!activity.activityType?.name?.startsWith(activityType(''))) return false;
  const key = activityKey(runId, activityId ?? '');
  const held = lease.activities.find((other) => other.key === key && other.attempt === attempt);
  if (activity.state === pendingState.scheduled || (!held && lastWorkerIdentity !== lease.identity)) return false;
  if (lease.before) return !held && (optionalTsToMs(lastStartedTime) ?? 0) < lease.before;
  // Temporal's SDK goes on fetching work for a blocked worker, which can't begin it.
  if (!lease.death) return !held || held.lapsed === true;
  // A worker that has only lost the store sends heartbeats.
  return lease.death === 'gone' || Date.now() - (optionalTsToMs(lastHeartbeatTime) ?? 0) > lease.liveness;
}

/** Encodes texts and whole numbers under their field numbers. */
function protobuf(fields: Record<number, string | number>): Uint8Array {
  const varint = (n: number): number[] => (n < 128 ? [n] : [128 + (n % 128), ...varint(Math.floor(n / 128))]);
  const bytes = Object.entries(fields).flatMap(([field, value]) =>
    typeof value === 'number'
      ? [8 * Number(field), ...varint(value)]
      : [8 * Number(field) + 2, ...varint(Buffer.byteLength(value)), ...Buffer.from(value)],
  );
  return Uint8Array.from(bytes);
}
