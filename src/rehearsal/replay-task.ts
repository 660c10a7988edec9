// Replays one recorded task, and compares its writes.
import { isModelFailure } from '../core/errors.js';
import type { Spending } from '../core/events.js';
import { clip, isObject } from '../core/json.js';
import { waitingFor } from '../core/machine/status.js';
import type { ReplayDifference, ReplayedTask, ReplayedWrite } from '../core/replay-report.js';
import { quote } from '../core/suggest.js';
import type { TaskResult } from '../core/task.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import { effectOf } from '../platform/store/effects/effects.js';
import type { Store } from '../platform/store/store.js';
import { recordedRequest } from '../platform/store/tasks/recorded-request.js';
import { compareWrites } from './compare-writes.js';
import { LocalWorkflows } from './local-workflows.js';
import { RecordedPlayback } from './playback.js';
import { RecordedPeople } from './recorded-people.js';
import { loadRecording, type Recording } from './recording.js';
import type { Timeline, Turnstile } from './timeline.js';

export interface Stage {
  agents: Map<string, LoadedAgent>;
  /** Where the replayed tasks keep their ledger, keys and caps. */
  scratch: Store;
  turnstile: Turnstile;
  realReads: boolean;
  signal: AbortSignal;
  isBudgetSpent(): boolean;
  bill(spent: Spending): void;
}

/** Past the recorded end, a task that only polls waits for something that will never come. */
const maxIdlePolls = 200;

export async function replayTask(
  stage: Stage,
  recording: Recording,
  timeline: Timeline,
): Promise<ReplayedTask & { writes: number }> {
  const { store, record } = recording;
  const { taskId, agent } = record;
  const before = writesOf(recording);
  const status = (await store.tasks.getResult(record.key))?.status ?? 'done';
  const { workflows, stopped } = await play(stage, recording, timeline);
  const replayed = await loadRecording(stage.scratch, record);
  const { status: after, reason }: Partial<TaskResult> = (!stopped && workflows.result) || {};

  const notRehearsed: ReplayedTask['notRehearsed'] = replayed.events.flatMap((event) =>
    event.type === 'not_rehearsed' && !event.data.isOutput
      ? { stepId: event.data.path + event.stepId, why: event.message }
      : [],
  );
  const isModelAtFault = reason && (isModelFailure(reason.code) || ['no_model', 'unexpected'].includes(reason.code));
  const cutShort = stopped ?? (isModelAtFault && status !== 'failed' ? reason.message : undefined);
  if (cutShort) notRehearsed.push({ why: cutShort });
  const leftOut = [...workflows.mailboxes.values()].flatMap(({ state }) =>
    state.steps.flatMap(({ step, status, error, isUnrehearsed }) =>
      isUnrehearsed && (status === 'skipped' || error) ? (state.lineage?.path ?? '') + step.id : [],
    ),
  );
  const mayYetCome = ({ stepId }: ReplayedWrite): boolean =>
    Boolean(cutShort) ||
    leftOut.some((id) => stepId === id || stepId.startsWith(`${id}/`) || stepId.startsWith(`${id}[`));
  const differences = compare(before, writesOf(replayed)).filter(({ kind, before: write, changes }) =>
    kind === 'gone'
      ? !mayYetCome(write as ReplayedWrite)
      : !(cutShort && changes?.every(({ argument }) => argument === '(outcome)')),
  );
  const known = new Set(refusalsIn(recording).map(({ message }) => message));
  const refused = refusalsIn(replayed).filter(({ message }) => !known.has(message));
  return { taskId, agent, before: status, after, reason, differences, refused, notRehearsed, writes: before.length };
}

/** `stopped` says why the task did not get to its end. */
async function play(
  { agents, scratch, turnstile, realReads, bill, isBudgetSpent, signal }: Stage,
  recording: Recording,
  timeline: Timeline,
): Promise<{ workflows: LocalWorkflows; stopped?: string }> {
  const { store, record, events } = recording;
  const stop = new AbortController();
  const people = await RecordedPeople.of(recording);
  const interrupting = people.commands.filter(({ name }) => name !== 'event' && name !== 'resume');
  const endedAt = events.at(-1)?.moment.at ?? 0;
  const deadline = (record.deadline ?? Number.POSITIVE_INFINITY) <= endedAt ? [record.deadline as number] : [];
  const interruptions = [...interrupting.map(({ at }) => at), ...deadline].sort((a, b) => a - b);
  const beforeModel = (): void => {
    if (isBudgetSpent()) stop.abort('It needs a reply that the record lacks, and the model budget is spent.');
    stop.signal.throwIfAborted();
  };
  const playback = new RecordedPlayback(recording, {
    timeline,
    turnstile,
    realReads,
    interruptions,
    beforeModel,
    bill,
  });
  const runtime = { store: scratch, agents, rehearsal: { playback, lookUp: () => ({ outcome: 'unknown' }) as const } };
  const workflows = new LocalWorkflows(
    runtime,
    timeline,
    record,
    AbortSignal.any([signal, stop.signal]),
    interruptions,
  );
  workflows.start(await recordedRequest(store, record));
  for (const { at, name, fields } of people.commands)
    timeline.schedule(at, () => workflows.send(record.taskId, name, fields));

  const { state } = workflows.mailboxes.get(record.taskId) as NonNullable<ReturnType<typeof workflows.mailboxes.get>>;
  let answered = new Set<string>();
  const isStuck = (): boolean => timeline.now > endedAt && workflows.idlePolls > maxIdlePolls;
  while (!workflows.result && !stop.signal.aborted && !isStuck() && (await timeline.advance())) {
    signal.throwIfAborted();
    turnstile.admit();
    const open = state.logged.waits.length > 0 ? waitingFor(state) : [];
    const opened = open.filter(({ id }) => !answered.has(id));
    // A request that a replan has withdrawn may open again under its ID.
    answered = new Set(open.map(({ id }) => id));
    for (const wait of opened) {
      const replies = people.repliesTo(wait);
      if (typeof replies === 'string') stop.abort(replies);
      else
        for (const { at, name, fields } of replies)
          timeline.schedule(at, () => workflows.send(record.taskId, name, fields));
    }
  }
  if (stop.signal.aborted) return { workflows, stopped: stop.signal.reason };
  if (workflows.result) return { workflows };
  const steps = [...new Set(state.works.map(({ stepId }) => quote(stepId)))].join(', ');
  return { workflows, stopped: `It waits${steps && ` in step ${steps}`} for something that the record does not have.` };
}

function writesOf({ calls, events }: Recording): ReplayedWrite[] {
  const waits = events.flatMap((event) => (event.type === 'waiting' ? event.data : []));
  const ofPlan = waits.some(({ kind }) => kind === 'plan') ? 'of the plan' : undefined;
  const approvers = new Map(
    waits.flatMap(({ wait }) => (wait?.kind === 'approval' ? [[wait.requestId, wait.approvers]] : [])),
  );
  return calls
    .filter(({ effect, tookFrom }) => effect === 'write' && !tookFrom)
    .map((call) => {
      const { tool, path, stepId, item, values: args, approved, requestId } = call;
      const { count = 1, permission } = approvers.get(requestId) ?? {};
      const who = `${count === 1 ? 'one person' : `${count} people`}${permission ? ` with ${quote(permission)}` : ''}`;
      const outcome = (effectOf(call)?.status ?? 'failed') as ReplayedWrite['outcome'];
      return { tool, stepId: path + stepId, item, args, approval: approved ? who : ofPlan, outcome };
    });
}

function compare(before: ReplayedWrite[], after: ReplayedWrite[]): ReplayDifference[] {
  const comparable = (write: ReplayedWrite) => {
    const { tool, args, approval = 'none', outcome } = write;
    return {
      tool,
      write,
      args: { ...(isObject(args) ? args : { args }), '(approval)': approval, '(outcome)': outcome },
    };
  };
  return compareWrites(before.map(comparable), after.map(comparable)).map((difference) => ({
    ...difference,
    before: difference.before?.write,
    after: difference.after?.write,
  }));
}

function refusalsIn({ events }: Recording): ReplayedTask['refused'] {
  return events.flatMap((event) =>
    event.type === 'tool_refused'
      ? { tool: event.data.tool, rule: event.data.code, message: clip(event.message, 500) }
      : [],
  );
}
