import { YnuoError } from '../../core/errors.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { escapeLine } from '../../report/escape.js';
import { uiLinkTo } from '../../report/snapshot.js';
import { diagnosisLines, timelineLines } from '../../report/timeline.js';
import { findSteps, inOrder, traceOf } from '../../report/trace.js';
import { type CliContext, connectExisting } from '../access/connect.js';
import { followLog } from '../inspection/follow-log.js';
import { type Inspection, inspect } from '../inspection/inspect.js';
import { endingSections, overview, section } from '../inspection/overview.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  json?: boolean;
  unmask?: boolean;
  step?: string;
  follow?: boolean;
}

function heading(facts: Record<string, string | undefined>): string {
  const stated = Object.entries(facts).flatMap(([name, fact]) =>
    fact ? [`${name.padEnd(6)} ${escapeLine(fact)}`] : [],
  );
  return stated.join('\n');
}

/** The log stays masked. */
async function withRealValues(inspection: Inspection): Promise<Inspection> {
  const { task, status, result } = inspection;
  if (result) {
    const real = await task.result({ unmask: true });
    // The statuses stay the ledger's, which may be newer than the result's.
    const args = new Map(real.effects.map((effect) => [effect.requestId, effect.args]));
    const effects = result.effects.map((effect) => ({ ...effect, args: args.get(effect.requestId) }));
    return { ...inspection, result: { ...real, effects } };
  }
  return { ...inspection, status: { ...status, waitingFor: (await task.status({ unmask: true })).waitingFor } };
}

async function showTask(context: CliContext, id: string, { json, unmask }: Options): Promise<void> {
  const masked = await inspect(context, id);
  const inspection = unmask ? await withRealValues(masked) : masked;
  const { found, status, result, events, trace, attention, logError } = inspection;
  const [{ agent, goal, template }] = trace.tasks;
  for (const problem of [status.warning, logError]) if (problem) note(escapeLine(problem.message));
  if (json) {
    const whole = { ...status, attention, usageByRole: trace.usage, timeline: inOrder(events), result };
    return printJson({ taskId: id, agent, taskQueue: found.taskQueue, ...whole });
  }
  const facts = {
    Task: id,
    State: status.state,
    Agent: agent,
    Goal: goal || (template && `Template ${template}`),
    Began: new Date(trace.startedAt).toISOString(),
    Queue: found.taskQueue,
    UI: found.run && uiLinkTo(context.server, id),
  };
  await print([heading(facts), ...(await overview(inspection))].join('\n\n'));
}

async function showStep(context: CliContext, id: string, name: string, { json }: Options): Promise<void> {
  const { events, trace, logError } = await inspect(context, id, (all, status) =>
    all.filter(findSteps(traceOf(id, all, status), name).covers),
  );
  if (logError) throw logError;
  const { found, covers } = findSteps(trace, name);
  if (json) {
    const steps = found.map(({ step, path, task }) => ({ ...step, path, taskId: task.id }));
    return printJson({ taskId: id, steps, timeline: inOrder(events).filter(covers) });
  }
  const headings = found.map(({ step, path }) =>
    heading({
      Step: path,
      State: step.status,
      Kind: `${step.kind}${step.forEach ? ', for each item' : ''}`,
      Does: step.label,
      Needs: step.needs.join(', '),
      Error: step.error,
    }),
  );
  await print([...headings, ...section('Timeline', timelineLines(trace, covers))].join('\n\n'));
}

async function followTask(context: CliContext, id: string, options: Options): Promise<void> {
  await followLog(context, id, options);
  if (options.json) return;
  const { result, attention } = await inspect(context, id);
  const sections = [
    ...(result ? endingSections(result) : []),
    ...section('Where it ended', attention.flatMap(diagnosisLines)),
  ];
  await print(`\n${sections.join('\n\n')}`);
}

export default async function show(id: string, options: Options): Promise<void> {
  if (options.follow && options.step !== undefined)
    throw new YnuoError('bad_usage', '--follow follows the whole task, so leave out either it or --step.');
  const context = await connectExisting(options);
  if (options.step !== undefined) return showStep(context, id, options.step, options);
  return options.follow ? followTask(context, id, options) : showTask(context, id, options);
}
