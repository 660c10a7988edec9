import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TaskEvent } from '../core/events.js';
import { asText, clip, type Json, type JsonObject } from '../core/json.js';
import type { TaskResult } from '../core/task.js';
import type { Agent } from '../define/agents/agent.js';
import { findAgent, type LoadedAgent } from '../define/agents/load-agent.js';
import { type Role, resolveEmbeddingModel, resolveModel } from '../platform/model/config.js';
import { createRedactor, type Redactor } from '../platform/redaction/redactor.js';
import { placeholdersIn } from '../platform/redaction/restore.js';
import { openStore, type Store } from '../platform/store/store.js';
import { copyAgents, redactionOf, toolsWithin } from '../rehearsal/agents.js';
import { listWrites } from './baseline.js';
import { callsIn, describeCall, readCalls, toAttachmentInputs } from './calls.js';
import type { Case } from './case-schema.js';
import { EvalTools, Stubs } from './eval-tools.js';
import type { Sandbox } from './evaluate.js';
import { contributingCalls, driftOf, type Outcome, unmetExpectations } from './expectations.js';
import { type ModelProxy, RecordingProxy, ReplayProxy } from './model-proxy.js';
import type { Exchange } from './recording.js';
import type { RunReport } from './report.js';
import { ScriptedUser } from './scripted-user.js';

export interface RunOptions {
  sandbox: Sandbox;
  agents: Map<string, LoadedAgent>;
  realWrites: string[];
  /** Ends the run's task early. */
  signal: AbortSignal;
}

/** So that one run which never ends cannot hold up the rest. */
const defaultDeadline = '30m';

/** Runs a case once, with a worker, a queue and a store that nothing else has seen. */
export async function runCase(
  testCase: Case,
  proxy: ModelProxy,
  { sandbox, agents, realWrites, signal }: RunOptions,
): Promise<{ report: RunReport; exchanges: Exchange[] }> {
  const { request } = testCase;
  const agent = findAgent(agents, request.agent);
  const taskQueue = `ynuo-eval-${randomUUID()}`;
  const home = join(sandbox.folder, taskQueue);
  // In the client's own form, which a recording takes for a value that changes.
  const taskId = `task-${randomUUID().replaceAll('-', '').slice(0, 16)}`;
  let opening: Promise<Store> | undefined;
  const openRecord = async (): Promise<{ store: Store; root: string; redactor: Redactor }> => {
    opening ??= openStore(home);
    const store = await opening;
    const root = (await store.tasks.locate(taskId))?.root ?? '';
    const options = redactionOf(agents, proxy instanceof RecordingProxy ? [...proxy.credentials] : []);
    return { store, root, redactor: createRedactor(store, (await store.tasks.get(root))?.vault ?? root, options) };
  };
  const reveal = async (value: Json): Promise<Json> =>
    placeholdersIn(value).length > 0 ? (await openRecord()).redactor.restore(value) : value;
  const user = new ScriptedUser(testCase, reveal);
  const stubs = new Stubs(testCase, { reveal, onCall: () => user.noteCall(client.task(taskId)) });
  const tools = new EvalTools(testCase, realWrites, stubs);
  const wrapped = agentsForRun(agents, agent, { tools, proxy, context: request.context ?? {} });
  const worker = await sandbox.startWorker(wrapped, taskQueue, home, tools);
  const limits = { deadline: agent.definition.limits?.deadline ?? defaultDeadline, ...request.limits };
  const cannotPass = (): boolean =>
    tools.blocked.size > 0 || stubs.problem !== undefined || (proxy instanceof ReplayProxy && proxy.miss !== undefined);
  const client = await sandbox.connect(taskQueue, home);
  try {
    const startedAt = performance.now();
    const task = await client.start({
      ...request,
      id: taskId,
      limits,
      attachments: toAttachmentInputs(testCase.attachments),
    });
    const running = user.runToEnd(task, () => signal.aborted || cannotPass());
    const { result, events } = await Promise.race([running, worker.failure]);
    const ms = Math.round(performance.now() - startedAt);
    const { store, root, redactor } = await openRecord();
    const calls = await readCalls(store, root, { tools: toolsWithin(agents, agent), redactor }, ['write']);
    // A result leaves out the end of a long list.
    const effects = calls.flatMap(({ effect, args }) => (effect ? { ...effect, args } : []));
    const outcome = await redactor.restore(await outcomeOf({ ...result, effects }, events, user, store));
    const writes = await listWrites(calls, redactor);
    const blocked = [...tools.blocked].map(blockedWrite);
    const ended = [blocked, stubs.problem ?? [], user.problem ?? [], proxy.outage() ?? []].flat();
    const unfired = tools.faults.unfired().map((fault) => `${fault.kind} on ${describeCall(fault)}`);
    return {
      report: { ...(await judge(testCase, outcome, ended, redactor)), writes, unfired, usage: result.usage, ms },
      exchanges: proxy instanceof RecordingProxy ? await proxy.exchanges(redactor) : [],
    };
  } finally {
    await worker.stop();
    await client.close();
    await opening?.then(
      (store) => store.close(),
      () => {},
    );
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

function blockedWrite(tool: string): string {
  return `The task tried the write ${tool}, which was not made. If it should, give it a result under "stubs", or pass --real-writes ${tool}.`;
}

async function outcomeOf(result: TaskResult, events: TaskEvent[], user: ScriptedUser, store: Store): Promise<Outcome> {
  const { status, reason, effects, outputRef } = result;
  const read = (ref: string): Promise<Json> => store.artifacts.get<Json>(ref);
  const output = outputRef ? await read(outputRef) : (result.output ?? null);
  const calls = await callsIn(events, [...user.waits.values()], read);
  return { status, reason, effects, output, calls, asked: user.waits.size };
}

/** `ended` says why the run was cut short. If set, it replaces the unmet expectations, which follow from it. */
async function judge(
  testCase: Case,
  outcome: Outcome,
  ended: string[],
  redactor: Redactor,
): Promise<Omit<RunReport, 'usage' | 'ms' | 'unfired' | 'writes'>> {
  const useful = contributingCalls(testCase, outcome);
  const { problems, output, calls } = await redactor.mask({
    problems: ended.length > 0 ? ended : [...unmetExpectations(testCase.expect, outcome)],
    output: outcome.output,
    calls: outcome.calls.map((call) => ({ tool: call.tool, args: call.args, contributed: useful.has(call) })),
  });
  return {
    passed: problems.length === 0,
    problems: problems.map((problem) => clip(problem, 600)),
    status: outcome.status,
    output: clip(asText(output), 2_000),
    calls,
    drift: driftOf(testCase, outcome, useful),
  };
}

const roles: Role[] = ['planner', 'executor', 'reflector', 'observer'];

/** Copies an agent and its team for one run, with the run's tools and with models that go through its proxy. */
function agentsForRun(
  agents: Map<string, LoadedAgent>,
  { definition }: LoadedAgent,
  { tools, proxy, context }: { tools: EvalTools; proxy: ModelProxy; context: JsonObject },
): Agent[] {
  return copyAgents([definition], ({ name, model, observer, embeddingModel }) => {
    const observerModel = typeof observer === 'object' ? observer.model : undefined;
    const byRole = roles.map((role) => {
      const option = role === 'observer' ? (observerModel ?? model) : model;
      return [role, proxy.model(`${name}/${role}`, () => resolveModel(option, role, context))];
    });
    return {
      tools: agents.get(name)?.offered.map((tool) => tools.withoutResource(tool)),
      model: Object.fromEntries(byRole),
      observer: typeof observer === 'object' ? { ...observer, model: undefined } : observer,
      embeddingModel: proxy.model(`${name}/embedding`, () => resolveEmbeddingModel(embeddingModel)),
    };
  });
}
