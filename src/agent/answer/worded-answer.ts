// A planner may word the answer before the results are in, which saves a model call where those can't belie it.
import type { Progress, StepProgress } from '../../core/contracts/model-activities.js';
import type { Json } from '../../core/json.js';
import { runsPerItem } from '../../core/plans/groups.js';
import type { Step } from '../../core/plans/plan.js';
import { dependenciesOf, soleReference, stepsReferencedBy } from '../../core/plans/references.js';
import { rootStepOf } from '../../platform/store/effects/effects.js';
import type { TaskContext } from '../../runtime/task-context.js';

type Ended = Progress & { byModel?: boolean };

function isPlanners({ background, byModel, steps }: Ended): boolean {
  return (background.brief !== undefined || byModel === true) && steps.length > 0;
}

/** Whether the plan's output is a text that the planner worded, for steps that had yet to run or had just run. */
export function isWordedAnswer(ended: Ended): boolean {
  return isPlanners(ended) && typeof ended.output === 'string' && soleReference(ended.output)?.root !== 'steps';
}

/** Whether the output may say what the results don't bear out. */
export async function isBelied(task: TaskContext, ended: Ended): Promise<boolean> {
  if (!isPlanners(ended) || ended.output === undefined) return false;
  const { output, steps } = ended;
  if (isWordedAnswer(ended) && !(await ranAsWritten(task, ended))) return true;
  // A step's own result speaks for itself, and so does a model that was shown it.
  const source = soleReference(output)?.root === 'steps' ? stepsReferencedBy(output) : [];
  const all = steps.map(({ step }) => step);
  const isByModel = all.some((step) => source.includes(step.id) && 'instruction' in step);
  if (source.length > 0 && !isByModel) return false;
  const shown = all.filter((step) => source.includes(step.id)).flatMap((step) => [step.id, ...dependenciesOf(step)]);
  const isSure = ({ step, seen }: StepProgress): unknown => seen || (!ended.byModel && step.acceptance);
  const known = new Set([...shown, ...steps.filter(isSure).map(({ step }) => step.id)]);
  return hasUncheckedWrite(task, known);
}

/** Words that were chosen ahead may be untrue once a step has failed or was repaired, or a write was left out. */
async function ranAsWritten(task: TaskContext, { steps, deviations, scope, output }: Progress): Promise<boolean> {
  const troubled = new Set(deviations.map(({ stepId }) => stepId));
  const quoted = stepsReferencedBy(output);
  for (const { step, status, error, seen } of steps) {
    const isRead = 'tool' in step && task.agent.tools.get(step.tool)?.effect === 'read';
    const onlyComputes =
      ('value' in step || 'steps' in step) && (status === 'completed' || status === 'skipped') && !error;
    if (seen || onlyComputes || (isRead && status === 'skipped' && step.when !== undefined)) continue;
    if (status !== 'completed' || error || troubled.has(step.id)) return false;
    // Only its own words say whether such a step did what it was told.
    if (mayChooseWrites(task, step) && !quoted.includes(step.id)) return false;
    if (isRead || !runsPerItem(step)) continue;
    const results = (await task.result(scope, step.id)) as Json[];
    const mayBeLeftOut = step.when !== undefined || step.group !== undefined;
    if (results.length === 0 || (mayBeLeftOut && results.flat().includes(null))) return false;
  }
  return true;
}

function mayChooseWrites(task: TaskContext, step: Step): boolean {
  if (!('instruction' in step)) return false;
  const writes = task.offeredTools().filter(({ effect }) => effect !== 'read');
  return 'agent' in step || writes.some(({ name }) => step.tools?.includes(name) ?? true);
}

/** A write may report a failure as its result, and only its tool's `check` would have refused that. */
async function hasUncheckedWrite(task: TaskContext, known: Set<string>): Promise<boolean> {
  const { root, path } = task.record;
  return (await task.store.ledger.list(root, path, ['write'], ['done'])).some((write) => {
    const isEmpty = !write.output || ('inline' in write.output && write.output.inline === null);
    const isChecked = write.path === path && !write.reason && task.agent.tools.get(write.tool)?.check;
    return !isEmpty && !isChecked && !known.has(rootStepOf(write, path));
  });
}
