// The results that the finalizer is shown, each beside the call or the instruction that gave it.
import type { Progress } from '../../core/contracts/model-activities.js';
import { runsPerItem } from '../../core/groups.js';
import { asText, canonicalJson, clip, type Json } from '../../core/json.js';
import type { Step } from '../../core/plan.js';
import { referencesIn, stepsReferencedBy } from '../../core/references.js';
import { tokensUpTo } from '../../platform/model/shorten.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import { stepPurpose } from '../../runtime/prompt-sections.js';
import { type Labelled, lineOf } from '../../runtime/split-into-parts.js';
import { summariseResult } from '../../runtime/summarise-result.js';
import type { TaskContext } from '../../runtime/task-context.js';

export interface StepResults {
  /** What the answer is written from. None of it may be left out. */
  material: Labelled[];
  /** The steps that the plan's output does not draw on, a line each. They show what was done. */
  background: string[];
  /** How many earlier steps of that kind have no line. */
  earlier: number;
}

/** A result up to this length is never cut, even where the plan's output does not draw on it. */
const smallChars = 2_000;
const maxBackgroundSteps = 200;

export async function stepResults(task: TaskContext, progress: Progress, planOutput?: Json): Promise<StepResults> {
  const { output, scope } = progress;
  const completed = progress.steps
    .filter(({ step, status }) => status === 'completed' && !('steps' in step && !step.initial))
    .map(({ step }) => step);
  const calls = await callsByStep(task);
  const resultsOf = async (steps: Step[]): Promise<Labelled[]> => {
    const rows: Labelled[][] = [];
    for (const step of steps)
      rows.push(await labelled(task, step, await task.result(scope, step.id), calls.get(step.id)));
    return task.redactor.mask(rows.flat());
  };
  if (output === undefined || planOutput === undefined)
    return { material: await resultsOf(completed), background: [], earlier: 0 };

  // An output of whole results says no more than they do, and they are shown with their calls.
  const references = referencesIn(output);
  const isWhole = references.every(({ root, path }) => root === 'steps' && path.length === 1);
  const named = new Set(isWhole ? stepsReferencedBy(output) : []);
  const isRepeated = named.size > 0 && asText(planOutput).length > smallChars;
  const stated = isRepeated
    ? { label: "Form of the plan's result", value: output }
    : { label: 'Result of the plan', value: planOutput };
  const others = completed.filter(({ id }) => !named.has(id));
  const shown = await resultsOf(others.slice(-maxBackgroundSteps));
  return {
    material: [...(await resultsOf(completed.filter(({ id }) => named.has(id)))), stated],
    background: shown.map(({ label, value }) =>
      lineOf({ label, value: asText(value).length > smallChars ? `(in short) ${summariseResult(value)}` : value }),
    ),
    earlier: Math.max(0, others.length - maxBackgroundSteps),
  };
}

/** The latest lines of the background that fit, after a count of those that don't. */
export function showBackground({ background, earlier }: StepResults, tokens: number): string {
  let first = background.length;
  for (let room = tokens - 20; first > 0; first -= 1) {
    room -= tokensUpTo(background[first - 1] ?? '', tokens) + 1;
    if (room < 0) break;
  }
  const left = earlier + first;
  return [...(left > 0 ? [`(${left} earlier results are not shown)`] : []), ...background.slice(first)].join('\n');
}

async function callsByStep({ store, record }: TaskContext): Promise<Map<string, LedgerEntry[]>> {
  const calls = new Map<string, LedgerEntry[]>();
  for (const call of await store.ledger.list(record.root, record.path, ['read', 'write'])) {
    if (call.path !== record.path || call.state !== 'done' || call.reason) continue;
    if (!calls.get(call.stepId)?.push(call)) calls.set(call.stepId, [call]);
  }
  return calls;
}

/** The calls come from the ledger, because a repair or a fallback may have changed those that were planned. */
async function labelled(task: TaskContext, step: Step, result: Json, calls: LedgerEntry[] = []): Promise<Labelled[]> {
  const byOutput = new Map<string, LedgerEntry[]>();
  for (const call of 'tool' in step ? calls : []) {
    const key = canonicalJson(call.output ? await task.load(call.output) : null);
    if (!byOutput.get(key)?.push(call)) byOutput.set(key, [call]);
  }
  const isList = runsPerItem(step) && Array.isArray(result) && result.length > 0;
  const rows: Labelled[] = [];
  for (const [index, value] of (isList ? result : [result]).entries()) {
    const alike = byOutput.get(canonicalJson(value));
    const call = isList ? alike?.shift() : alike?.pop();
    const planned = 'tool' in step ? `${step.tool} ${asText(step.args ?? {})}` : stepPurpose(step);
    const source = call ? `${call.tool} ${asText(await task.load(call.args))}` : planned;
    // Masked before it is cut, since half of a secret would not be recognised.
    const said = clip(call ? source : await task.redactor.mask(source), 500);
    rows.push({ label: `${step.id}${isList ? `[${index}]` : ''} (${said})`, value });
  }
  return rows;
}
