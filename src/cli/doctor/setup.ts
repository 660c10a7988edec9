// Checks of the settings, Temporal, the store and the agents. They leave no data folder or store where there was none.
import { accessSync, constants, existsSync, mkdtempSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { recentPollers } from '../../client/temporal/workers.js';
import { messageOf } from '../../core/errors.js';
import type { Agent } from '../../define/agents/agent.js';
import { planContextFor } from '../../define/agents/available-tools.js';
import { isToolSource } from '../../define/agents/define-agent.js';
import { type LoadedAgent, loadAgent } from '../../define/agents/load-agent.js';
import { loadTemplates } from '../../define/agents/templates.js';
import { checkPlan, describeProblems } from '../../define/plans/check-plan.js';
import { SourceLoader } from '../../define/tools/source-loader.js';
import type { Tool, ToolSource } from '../../define/tools/tool.js';
import { openStore, type Store } from '../../platform/store/store.js';
import { pluralise } from '../../report/format.js';
import { locateServer, type Server, serverAddress } from '../../server/locate.js';
import { homeFolder, setting } from '../../server/settings.js';
import { drainTimeout, listenAddress, logLevel } from '../../workers/settings.js';
import { hasServer, temporalClient } from '../access/server.js';
import { existingStore } from '../access/store.js';
import { type Finding, failed, type Outcome, ok, runCheck, skipped, warning } from './finding.js';

const answerTimeout = 10_000;

export async function checkSettings(): Promise<Outcome> {
  const readers = [
    logLevel,
    () => drainTimeout(undefined, '3s'),
    () => listenAddress('health'),
    () => listenAddress('metrics'),
  ];
  const readings = await Promise.allSettled(readers.map(async (read) => read()));
  const problems = readings.flatMap((reading) => (reading.status === 'rejected' ? [messageOf(reading.reason)] : []));
  return problems.length > 0 ? failed(problems.join('\n')) : ok("The workers' environment variables are valid.");
}

export async function checkTemporal(taskQueue: string): Promise<Outcome> {
  if (serverAddress() !== undefined || hasServer())
    return describeServer(await locateServer({ start: true }), taskQueue);
  return inScratchFolder(async (home) => {
    await (await locateServer({ home, start: true })).release();
    return ok('The embedded server starts. To use a server of your own, set TEMPORAL_ADDRESS.');
  });
}

async function describeServer(server: Server, taskQueue: string): Promise<Outcome> {
  const { connection, namespace, embedded } = server;
  const client = temporalClient(server);
  const pollers = await client.withDeadline(Date.now() + answerTimeout, () => recentPollers(client, taskQueue));
  const workers =
    pollers.length > 0
      ? `The task queue "${taskQueue}" has ${pluralise(pollers.length, 'worker')}.`
      : `The task queue "${taskQueue}" has no worker now. "ynuo run" brings its own, and other tasks need "ynuo worker".`;
  const name = embedded ? 'The embedded server' : 'The server';
  return ok(`${name} at ${connection.address} has the namespace "${namespace}". ${workers}`);
}

export async function checkStore(): Promise<Outcome> {
  const store = await existingStore();
  if (store) return checkWriting(store);
  const url = setting('YNUO_DATABASE_URL');
  if (url) {
    const name = await (await import('../../platform/store/database/postgres.js')).checkRoomForStore(url);
    return ok(`${name} answers. It has no store yet, and the first worker will make one.`);
  }
  const home = homeFolder();
  if (!canHoldFiles(home)) return failed(`${home} cannot be written. Set YNUO_HOME to a folder that can.`);
  await inScratchFolder(async (scratch) => (await openStore(scratch)).close());
  return ok(`There is no store yet. The first worker will make one, in SQLite in ${home}.`);
}

async function checkWriting({ db, name }: Store): Promise<Outcome> {
  try {
    // No row has this key. A database that is read-only refuses the statement all the same.
    await db.deleteFrom('tasks').where('key', '=', '').execute();
    return ok(`${name} can be read and written.`);
  } catch (error) {
    const remedy = 'Let this user write to it, or correct YNUO_DATABASE_URL or YNUO_HOME.';
    return failed(`${name} cannot be written (${messageOf(error)}). ${remedy}`);
  }
}

/** Whether the folder can be written, or else made. */
function canHoldFiles(folder: string): boolean {
  if (!existsSync(folder)) return dirname(folder) !== folder && canHoldFiles(dirname(folder));
  try {
    accessSync(folder, constants.W_OK);
    return statSync(folder).isDirectory();
  } catch {
    return false;
  }
}

/** The folder stays after a failure, whose message may point to a log in it. */
async function inScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-doctor-'));
  const result = await use(folder);
  await rm(folder, { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
  return result;
}

/** Checks each tool source, and each agent with the tools that its sources gave. */
export function checkAgentsAndSources(agents: Agent[]): Promise<Finding | Finding[]>[] {
  const loaded = new Map<ToolSource, SourceLoader>();
  const sources = [...new Set(agents.flatMap(({ tools = [] }) => tools.filter(isToolSource)))];
  const ofSources = sources.map((source) =>
    runCheck(`${'startTimeout' in source ? 'MCP server' : 'Tool source'} ${source.name}`, async () => {
      const loader = new SourceLoader(source);
      try {
        await loader.start(true);
        // A try that has failed names its own remedy, and one that is still under way has none.
        const remedy = loader.timeToFail > 0 ? '' : ' Check that it runs, and that it speaks MCP.';
        if (loader.outage) return failed(loader.outage + remedy);
        loaded.set(source, loader);
        return ok(`It gives ${pluralise(loader.tools.length, 'tool')}.`);
      } finally {
        await loader.close();
      }
    }),
  );
  const ofAgents = agents.map(async (definition) => {
    await Promise.all(ofSources);
    let agent: LoadedAgent | undefined;
    const finding = await runCheck(`Agent ${definition.name}`, async () => {
      if (definition.tools?.some((entry) => isToolSource(entry) && !loaded.has(entry))) {
        await loadTemplates(definition);
        return skipped('Its tools and templates cannot be checked until all of its sources give their tools.');
      }
      agent = await loadAgent(definition, loaded);
      return checkAgent(agent);
    });
    return [finding, ...(agent ? checkRecovery(agent) : [])];
  });
  return [...ofSources, ...ofAgents];
}

/** Names the writes and undos that Ynuo can neither send again nor look up, where a crash has cut them short. */
function checkRecovery({ definition, tools }: LoadedAgent): Finding[] {
  const sentOnce = [...tools.values()].filter(
    ({ effect, delivery }) => effect !== 'read' && delivery !== 'at-least-once',
  );
  const report = (what: string, found: Tool[], remedy: string): Finding[] => {
    const names = found.map(({ name }) => name).join(', ');
    const message = `After a crash during one of these, a person must find out whether it happened: ${names}. ${remedy}`;
    return found.length > 0 ? [{ check: `${what} of ${definition.name}`, ...warning(message) }] : [];
  };
  return [
    ...report(
      'Writes',
      sentOnce.filter(({ reconcile }) => !reconcile),
      "Give the tool a reconcile function and settles, or delivery: 'at-least-once' if its service deduplicates by requestId, or effect: 'read' if it changes nothing.",
    ),
    // `reconcile` looks up the write, and never its undo.
    ...report(
      'Undos',
      sentOnce.filter(({ compensate }) => compensate),
      "Give the tool delivery: 'at-least-once' if both run and compensate are safe to repeat.",
    ),
  ];
}

async function checkAgent(agent: LoadedAgent): Promise<Outcome> {
  const problems = await templateProblems(agent);
  if (problems.length > 0) return failed(problems.join('\n'));
  return ok(`It has ${pluralise(agent.offered.length, 'tool')} and ${pluralise(agent.templates.size, 'template')}.`);
}

/** What is wrong whatever a task's inputs, principal and model are. */
async function templateProblems(agent: LoadedAgent): Promise<string[]> {
  const principal = { id: 'doctor', permissions: [...agent.tools.values()].flatMap((tool) => tool.permissions ?? []) };
  const context = planContextFor(agent, { author: 'caller', principal, hasModel: true });
  const problems: string[] = [];
  for (const { name, description: _description, inputs: _inputs, ...plan } of agent.templates.values()) {
    const outcome = await checkPlan(plan, context);
    if (!outcome.ok) problems.push(`The template "${name}" cannot run.\n${describeProblems(outcome.problems)}`);
  }
  return problems;
}
