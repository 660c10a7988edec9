// Turns an ended task of the store into a case, which repeats it with no real call.
import { isDuration } from '../core/durations.js';
import { YnuoError } from '../core/errors.js';
import type { TaskEvent } from '../core/events.js';
import { isObject, type JsonObject, toJson } from '../core/json.js';
import { quote } from '../core/suggest.js';
import type { TaskRequest, TaskResult } from '../core/task.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import { kindOf } from '../platform/media-types.js';
import { createRedactor, type Redactor } from '../platform/redaction/redactor.js';
import { placeholdersIn } from '../platform/redaction/restore.js';
import type { Masked } from '../platform/redaction/vault.js';
import type { Store } from '../platform/store/store.js';
import { recordedRequest } from '../platform/store/tasks/recorded-request.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import type { StoredAttachment } from '../platform/store/values/files.js';
import { redactionOf, toolsWithin } from '../rehearsal/agents.js';
import { decodeFile } from '../runtime/prompts/attachments.js';
import { type RecordedCall, readCalls } from './calls.js';
import type { CallPattern, CallStub, CaseAttachment } from './case-schema.js';
import { ofType, type Recorded, readPeople } from './recorded-people.js';

interface EndedTask {
  record: TaskRecord;
  result: Partial<TaskResult>;
}

export async function findEndedTask(store: Store, taskId: string, namespace: string): Promise<EndedTask> {
  const refusal = (code: string, problem: string): YnuoError =>
    new YnuoError(code, `The task ${quote(taskId)} ${problem}`);
  const { record } = (await store.tasks.find(taskId)) ?? {};
  if (!record) {
    const used = await store.tasks.findUsedId({ namespace, taskId });
    if (used?.isPruned) throw refusal('unknown_task', 'has been pruned, so its calls are gone. Choose a later one.');
    throw refusal('unknown_task', `is not in the store ${store.name}. \`ynuo list\` shows the tasks that are.`);
  }
  if (record.path !== '') {
    const root = (await store.tasks.get(record.root))?.taskId ?? '';
    throw refusal('bad_usage', `is a sub-agent's. Give ${quote(root)}, whose case includes it.`);
  }
  if (record.rerunOf) throw refusal('bad_usage', 'is a rerun, with the results of another task. Give that one.');
  if (record.dryRun) throw refusal('bad_usage', 'is a dry run, whose writes have no results. Give a real task.');
  const result = await store.tasks.getResult(record.key);
  if (result?.status) return { record, result };
  throw refusal('wrong_state', 'has no result: it is still open, or was terminated. Wait for its end, or abort it.');
}

/** `gaps` are sentences about what the case can't repeat or mask. */
export async function caseFromTask(
  store: Store,
  { record, result }: EndedTask,
  agents: Map<string, LoadedAgent>,
): Promise<{ testCase: JsonObject; gaps: string[] }> {
  const { root, taskId } = record;
  const agent = agents.get(record.agent);
  if (!agent) {
    const problem = `The config lacks the agent ${quote(record.agent)}, which says what to mask.`;
    throw new YnuoError('unknown_agent', `${problem} Name its config with --config.`);
  }
  const redactor = createRedactor(store, record.vault ?? root, {
    ...redactionOf(agents),
    personal: agent.definition.redact?.personal,
  });
  const events: TaskEvent[] = [];
  for await (const event of store.events.all(root)) events.push(event);
  events.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const gaps = new Set<string>();
  const files: Buffer[] = [];
  const readAttachments: Recorded['readAttachments'] = async (stored) =>
    stored && (await Promise.all(stored.map((each) => readAttachment(store, each, files, gaps))));
  const recorded = { store, root, events, result, gaps, readAttachments };

  const calls = await readCalls(store, root, { tools: toolsWithin(agents, agent), redactor }, ['read', 'write']);
  const starts = new Map(ofType(events, 'tool_call').map(({ data }, at) => [data.requestId, at]));
  const sent = calls.filter(({ entry }) => entry.attempts > 0 || entry.state === 'done');
  sent.sort((a, b) => (starts.get(a.entry.requestId) ?? 0) - (starts.get(b.entry.requestId) ?? 0));
  const { asked, ...people } = await readPeople(recorded);
  for (const gap of findGaps(record, events, sent)) gaps.add(gap);
  const effects = sent.flatMap((call) => {
    const status = call.effect?.status;
    return status ? [{ ...patternOf(call), exact: true, status: status === 'applied' ? undefined : status }] : [];
  });
  const isExact = gaps.size === 0 && people.arrivals.every(({ event }) => event !== undefined);
  const whole = toJson({
    name: taskId,
    ...(await readRequest(store, record)),
    attachments: await readAttachments(record.attachments),
    realReads: false,
    calls: await Promise.all(sent.map((call) => stubOf(recorded, call))),
    ...people,
    expect: { status: result.status, reason: result.reason?.code, effects, asked: isExact ? asked : undefined },
  }) as JsonObject;
  const filled = Object.entries(whole).filter(([, value]) => !['{}', '[]'].includes(JSON.stringify(value)));
  const masked: JsonObject = await redactor.mask(Object.fromEntries(filled));
  const standIns = makeStandIns(masked, await redactor.entries());
  await addFileData(masked, files, redactor, gaps);
  return { testCase: Object.keys(standIns).length > 0 ? { ...masked, standIns } : masked, gaps: [...gaps] };
}

async function readRequest(store: Store, record: TaskRecord): Promise<TaskRequest> {
  const { session: _, messages, limits, ...request } = await recordedRequest(store, record);
  // A turn's lines of tool calls stay with the message before them, so a model is told the same text again.
  const told = record.history
    ?.flatMap((turn) => turn.split(/\n(?=Asked: |Answered: )/))
    .map((line) => ({
      role: line.startsWith('Asked: ') ? ('user' as const) : ('assistant' as const),
      text: line.replace(/^(Asked|Answered): /, ''),
    }));
  return {
    ...request,
    // A deadline that is a time has passed.
    limits: limits && { ...limits, deadline: isDuration(limits.deadline) ? limits.deadline : undefined },
    untrusted: request.untrusted || record.sessionUntrusted,
    messages: messages?.map(({ role, text }) => ({ role, text })) ?? told,
  };
}

/** Masking would garble base64, so `data` is a position in `files` until that is done. */
async function readAttachment(
  store: Store,
  { ref, name, mediaType }: StoredAttachment,
  files: Buffer[],
  gaps: Set<string>,
): Promise<CaseAttachment> {
  const file = await store.files.get(ref);
  if (!file) {
    gaps.add(`The attachment ${quote(name)} is no longer in the store. Add its "text" or "data".`);
    return { name, mediaType };
  }
  const text = kindOf(mediaType) === 'text' ? await decodeFile(file) : undefined;
  if (text !== undefined) return { name, mediaType: mediaType.replace(/\s*;.*/, ''), text };
  return { name, mediaType, data: String(files.push(file.bytes) - 1) };
}

async function addFileData(masked: JsonObject, files: Buffer[], redactor: Redactor, gaps: Set<string>): Promise<void> {
  const holders = [masked, ...((masked.arrivals ?? []) as JsonObject[])];
  const hidden = [...(await redactor.entries()).values()].filter((entry) => entry.class !== 'literal');
  for (const attachment of holders.flatMap(({ attachments = [] }) => attachments as unknown as CaseAttachment[])) {
    const bytes = files[Number(attachment.data)];
    if (!bytes) continue;
    const subject = `The attachment ${quote(attachment.name ?? '')}`;
    if (hidden.some(({ value }) => bytes.includes(value))) {
      delete attachment.data;
      gaps.add(`${subject} holds a masked value and is no text, so it is left out. Add a harmless one as its "data".`);
    } else {
      attachment.data = bytes.toString('base64');
      gaps.add(`${subject} is no text, so it could not be masked. Look at it before you share the case.`);
    }
  }
}

function patternOf({ entry, args }: RecordedCall): CallPattern {
  return { tool: entry.tool, args: isObject(args) ? args : undefined };
}

/** How the call ended. Failures that a retry got over are left out. */
async function stubOf({ store, events }: Recorded, call: RecordedCall): Promise<CallStub> {
  const { requestId, state, output, reason, wrong, attempts, undo } = call.entry;
  const doubt = events.findLast(
    ({ type, data }) => type === 'tool_outcome' && data.requestId === requestId && data.outcome === 'unknown',
  );
  const unknownAttempts = call.effect?.status === 'unknown' ? attempts : (doubt?.data?.attempt as number | undefined);
  const undoError = undo?.status === 'undo_failed' ? undo.problem : undefined;
  if (output) return { ...patternOf(call), unknownAttempts, result: await store.artifacts.load(output), undoError };
  const error = reason?.message || 'It did not end.';
  return { ...patternOf(call), unknownAttempts, error, retryable: (state === 'failed' && !wrong) || undefined };
}

function* findGaps(record: TaskRecord, events: TaskEvent[], calls: RecordedCall[]): Generator<string> {
  for (const { tool, code } of ofType(events, 'tool_refused').map(({ data }) => data)) {
    if (code === 'cap_exceeded' || code === 'already_done')
      yield `${tool} was refused (${code}), but a case starts with empty keys and caps.`;
  }
  for (const { effect } of calls) {
    if (effect?.reused) yield `${effect.tool} took the result of another task's write. The case expects the write.`;
  }
  if (events.some(({ type, message }) => type === 'replan' && message.startsWith('A replan was asked for')))
    yield 'Someone asked the task to replan, which the case does not repeat.';
  if (!record.untrusted && !record.fromUser && record.attachments?.some(({ untrusted }) => untrusted))
    yield 'An attachment was untrusted. In the case it is trusted, unless you add "untrusted: true".';
}

/** A schema would refuse `[EMAIL_1]`, so a case names a made-up value that takes each placeholder's place in a run. */
function makeStandIns(value: unknown, masked: ReadonlyMap<string, Masked>): Record<string, string | number> {
  const used = placeholdersIn(value).flatMap((placeholder) => masked.get(placeholder) ?? []);
  return Object.fromEntries(used.map((entry) => [entry.placeholder, makeUp(entry)]));
}

/** Of the same kind, so that it is masked again, and with nothing of the real value. */
function makeUp({ placeholder, kind, value, isNumber, ...masked }: Masked): string | number {
  if (masked.class === 'literal') return value;
  const serial = Number(placeholder.replace(/\D/g, ''));
  if (kind === 'EMAIL') return `person${serial}@example.com`;
  if (kind === 'SECRET' && !isNumber) return `masked-${serial}-value`;
  const digits =
    kind === 'CARD' ? withCheckDigit(String(400_000_000_000_000 + serial)) : String(12_025_550_100 + serial);
  return isNumber ? Number(digits) : `${kind === 'PHONE' ? '+' : ''}${digits}`;
}

/** By Luhn's rule, for an odd number of digits. */
function withCheckDigit(digits: string): string {
  const doubled = [...digits].map((digit, at) => Number(digit) * (at % 2 === 0 ? 2 : 1));
  const sum = doubled.reduce((total, value) => total + (value > 9 ? value - 9 : value), 0);
  return `${digits}${(10 - (sum % 10)) % 10}`;
}
