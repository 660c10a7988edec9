import { activityType, type TaskActivities } from '../core/contracts/activities.js';
import { outwait } from '../store/outage.js';
import { beginTask } from './begin-task.js';
import { callTool } from './call-tool.js';
import { closeTask } from './close-task.js';
import { entryPoint, type Implementation, onRuntime, onTask } from './entry-point.js';
import { judgeResult } from './judge-result.js';
import { storeLargeSteps } from './large-steps.js';
import { learn } from './learn.js';
import { observe } from './observe.js';
import { openStep } from './open-step.js';
import { acceptOrder, prepareOrder } from './orders.js';
import { planTask } from './plan-task.js';
import { prepareWait } from './prepare-wait.js';
import { reflect } from './reflect.js';
import { previewRerun } from './rerun.js';
import { reviewProgress } from './review-progress.js';
import { revisePlan } from './revise-plan.js';
import { readAftermath, readArtifact, readEvents } from './serve-client.js';
import { takeTurn } from './take-turn.js';
import type { Runtime } from './task-context.js';
import { cancelTask, checkOrder, requestSlot } from './temporal-requests.js';
import { abandonUndo, listUnknownWrites, nextUndo, settleWrite, undoWrite } from './undo.js';
import { archiveValues, joinItems } from './values.js';
import { writeAnswer } from './write-answer.js';

type InputOf<Name extends keyof TaskActivities> = Parameters<TaskActivities[Name]>[0];
type Implementations = {
  [Name in keyof TaskActivities]: Implementation<InputOf<Name>, Awaited<ReturnType<TaskActivities[Name]>>>;
};

const implementations: Implementations = {
  beginTask,
  planTask: onTask(async (task, input: InputOf<'planTask'>) => storeLargeSteps(task, await planTask(task, input))),
  revisePlan: onTask(async (task, input: InputOf<'revisePlan'>) =>
    storeLargeSteps(task, await revisePlan(task, input)),
  ),
  openStep: onTask(openStep),
  callTool: onTask(callTool),
  takeTurn: onTask(takeTurn),
  prepareWait: onTask(prepareWait),
  joinItems: onTask(joinItems),
  archiveValues: onTask(archiveValues),
  judgeResult: onTask(judgeResult),
  reflect: onTask(reflect),
  reviewProgress: onTask(reviewProgress),
  writeAnswer: onTask(writeAnswer),
  observe: onTask(observe),
  prepareOrder: onTask(prepareOrder),
  checkOrder: onRuntime(checkOrder),
  acceptOrder: onTask(acceptOrder),
  requestSlot: onRuntime(requestSlot),
  listUnknownWrites: onTask(listUnknownWrites),
  settleWrite: onRuntime(settleWrite),
  nextUndo: onTask(nextUndo),
  undoWrite: onRuntime(undoWrite),
  abandonUndo: onTask(abandonUndo),
  recordEvents: onTask(async () => {}),
  // It has only a few attempts, which an outage of the store must not use up.
  learn: (runtime, input, signal) => outwait(signal, () => onTask(learn)(runtime, input, signal)),
  closeTask: onTask(closeTask),
  cancelTask,
  readEvents,
  readArtifact,
  readAftermath,
  previewRerun,
};

export type Activities = Record<string, (input: never) => Promise<unknown>>;

export function activitiesFor(runtime: () => Promise<Runtime>): Activities {
  const entries = Object.entries<Implementation<never, unknown>>(implementations);
  return Object.fromEntries(entries.map(([name, run]) => [activityType(name), entryPoint(runtime, run)]));
}
