// Takes each step or item that has started from its stage to the next.
import { resultKey } from '../contracts/common.js';
import { backgroundOf, scopeOf, stepInput } from '../decisions/activity-inputs.js';
import { finishWork } from '../decisions/finishing.js';
import { askQuestion } from '../decisions/input-requests.js';
import {
  applyJudgement,
  reflectionDepth,
  stageAfterAnswer,
  stageAfterFailedReflection,
  stageAfterReflection,
  stageWithoutRepair,
} from '../decisions/recovery.js';
import { recordsWithin, stageAfterRound } from '../decisions/rounds.js';
import { stageAfterOpening } from '../decisions/scheduling.js';
import { applyTurn, isAnswer, stageInsteadOfTurn } from '../decisions/turns.js';
import { setValue } from '../machine/state.js';
import { type Finish, type Stage, type Work, workName } from '../machine/work.js';
import { isGroup } from '../plans/groups.js';
import type { GroupStep, InstructionStep, ToolStep, WaitStep } from '../plans/plan.js';
import { dependenciesOf } from '../plans/references.js';
import { kindOf, type StepKind } from '../plans/step-kinds.js';
import { advanceCalls } from './calls.js';
import { mayCarry } from './continuing.js';
import { followOrder, observeOrder, placeOrder } from './orders.js';
import { isOver } from './outside-events.js';
import { isSettled } from './planning.js';
import type { Task } from './task.js';
import { callOwner, runForWork, workJob, workOwner } from './work-jobs.js';

type At<Name> = Stage & { at: Name };

const openStep = workJob('openStep', (task, work, opened) => {
  work.stage = stageAfterOpening(task, work, opened);
});

const joinItems = workJob('joinItems', (task, work, value) => {
  for (const key of itemKeys(task, work)) delete task.state.values[key];
  work.stage = { at: 'completed', value };
});

const nextRound = workJob('nextRound', (task, work, round) => {
  work.stage = stageAfterRound(task, work, round);
});

const joinRounds = workJob('joinRounds', (task, work, lists) => {
  const { state } = task;
  for (const key of itemKeys(task, work)) delete state.values[key];
  for (const [id, value] of lists) setValue(state, resultKey(id), value);
  work.stage = { at: 'completed', value: (work.stage as At<'join'>).value ?? { inline: null } };
});

const takeTurn = workJob('takeTurn', (task, work, turn) => applyTurn(task, work, work.react?.round ?? 0, turn));

const prepareWait = workJob('prepareWait', (task, work, { event, question, milliseconds, until }) => {
  const end = milliseconds === undefined ? undefined : task.now() + milliseconds;
  if (event !== undefined) {
    work.stage = { at: 'event', wait: { name: event, taker: task.path + workName(work), until: end } };
  } else if (question === undefined) {
    work.stage = { at: 'sleep', until: until ?? end ?? task.now() };
  } else if (task.interactive) {
    work.stage = { at: 'ask', prompt: askQuestion(task, question, work.stepId, milliseconds) };
  } else {
    const message = `The task is not interactive, and needs an answer to: ${question}`;
    work.stage = { at: 'failed', reason: { code: 'needs_input', message }, final: true };
  }
});

const judgeResult = workJob('judgeResult', (task, work, judged) =>
  applyJudgement(task, work, work.stage as At<'judge'>, judged),
);

const reflect = workJob(
  'reflect',
  (task, work, reflection) => {
    work.stage = stageAfterReflection(task, work, (work.stage as At<'reflect'>).trouble, reflection);
  },
  (_task, work, reason) => {
    work.stage = stageAfterFailedReflection((work.stage as At<'reflect'>).trouble, reason);
  },
);

export const workJobs = [openStep, joinItems, nextRound, joinRounds, takeTurn, prepareWait, judgeResult, reflect];

function isFinish(stage: Stage): stage is Finish {
  return stage.at === 'completed' || stage.at === 'skipped' || stage.at === 'failed' || stage.at === 'expanded';
}

export function finishWorks(task: Task): void {
  if (task.state.phase !== 'executing') return;
  for (const work of task.state.works.filter(({ stage }) => isFinish(stage)))
    finishWork(task, work, work.stage as Finish);
}

/** An order is followed whatever the task does, since its sub-agent has to be told. Other work waits for a revision. */
export function advanceWork(task: Task): void {
  const { state } = task;
  for (const work of state.works) {
    if (isOnlyRunning(task, work)) continue;
    for (let stage: Stage | undefined; stage !== work.stage; ) {
      if (stage) task.changed = true;
      stage = work.stage;
      if (task.isBusy(workOwner(work))) break;
      if (stage.at === 'order') followOrder(task, work, stage.order);
      else if (stage.at === 'call' || stage.at === 'calls') advanceCalls(task, work);
      else if (state.phase === 'executing' && !wake(task, work) && task.mayStart) act(task, work);
    }
  }
}

/** Most works of a wide plan are, and each input passes them all. */
function isOnlyRunning(task: Task, work: Work): boolean {
  const { stage } = work;
  return stage.at === 'call' && !stage.call.slot && task.isBusy(callOwner(work, stage.call));
}

/** Ends a wait that is over. Returns false where the stage is no wait. */
function wake(task: Task, work: Work): boolean {
  const { stage } = work;
  if (stage.at === 'sleep') {
    if (task.hasReached(stage.until)) work.stage = { at: 'completed', value: { inline: null } };
  } else if (stage.at === 'ask') {
    if (isSettled(task, stage.prompt)) work.stage = stageAfterAnswer(task, work, stage, stage.prompt.verdict);
  } else if (stage.at === 'event') {
    if (!isOver(task, stage.wait)) return true;
    const { name, value } = stage.wait;
    const reason = { code: 'no_event', message: `The event ${JSON.stringify(name)} did not arrive in time.` };
    work.stage = value ? { at: 'completed', value } : { at: 'failed', reason };
  } else return false;
  return true;
}

/** A value and a group never come to this stage. */
const starters: Partial<Record<StepKind, (task: Task, work: Work) => void>> = {
  tool(task, work) {
    const { tool } = task.schedule.record(work.stepId).step as ToolStep;
    work.stage = { at: 'call', call: { tool, position: '', decision: 'plan' } };
  },
  // The items of a `forEach` step count as one iteration together, which was spent when the step was opened. So do a group's rounds.
  instruction(task, work) {
    const { step, hasRun } = task.schedule.record(work.stepId);
    const refusal =
      step.forEach === undefined &&
      !(step.group !== undefined && hasRun) &&
      task.spendIteration(`run step "${work.stepId}"`);
    work.stage = refusal ? { at: 'failed', reason: refusal } : { at: 'turn' };
  },
  agent: placeOrder,
  wait: (task, work) => runForWork(task, work, prepareWait, stepInput<WaitStep>(task, work), 'wait'),
};

function act(task: Task, work: Work): void {
  const { stage, stepId } = work;
  const { step } = task.schedule.record(stepId);
  const mayBegin = (): boolean =>
    mayCarry(
      task,
      dependenciesOf(step).map((id) => resultKey(id)),
    );
  switch (stage.at) {
    case 'open':
      if (mayBegin()) runForWork(task, work, openStep, stepInput(task, work), 'open');
      return;
    case 'start':
      if (mayBegin()) starters[kindOf(step)]?.(task, work);
      return;
    case 'round':
      return void startRound(task, work);
    case 'join':
      return void join(task, work);
    case 'turn':
      return void startTurn(task, work);
    case 'observe':
      return void observeOrder(task, work, stage);
    case 'judge': {
      const position = `${workName(work)}:judge:${work.tries}:${work.react?.round ?? 0}`;
      return void runForWork(
        task,
        work,
        judgeResult,
        { ...stepInput(task, work), position, value: stage.value },
        'judge',
      );
    }
    case 'reflect':
      return void startReflection(task, work, stage);
  }
}

function startRound(task: Task, work: Work): void {
  const record = task.schedule.record(work.stepId);
  const members = recordsWithin(task, record).map(({ step }) => step.id);
  const started = record.items?.next ?? 0;
  const own = started > 0 ? [work.stepId, ...members] : [];
  if (
    !mayCarry(
      task,
      [...dependenciesOf(record.step), ...own].map((id) => resultKey(id)),
    )
  )
    return;
  runForWork(
    task,
    work,
    nextRound,
    { ...stepInput<GroupStep>(task, work, own), members, started },
    started > 0 ? `after round ${started}` : 'open',
  );
}

function join(task: Task, work: Work): void {
  const { stepId } = work;
  const record = task.schedule.record(stepId);
  const keys = itemKeys(task, work);
  if (!mayCarry(task, keys)) return;
  const scope = { ...scopeOf(task, keys), ...(record.firstItem && { firstItem: record.firstItem }) };
  const members = recordsWithin(task, record).map(({ step }) => step.id);
  if (isGroup(record.step)) runForWork(task, work, joinRounds, { stepId, members, rounds: keys.length, scope }, 'join');
  else runForWork(task, work, joinItems, { stepId, items: keys.length, scope }, 'join');
}

function itemKeys({ schedule }: Task, { stepId }: Work): string[] {
  const { firstItem = 0, items } = schedule.record(stepId);
  return Array.from({ length: items?.next ?? 0 }, (_, index) => resultKey(stepId, firstItem + index));
}

/** One round of the ReAct loop: the model reads the last outcomes, and calls tools or answers. */
function startTurn(task: Task, work: Work): void {
  work.react ??= { round: 0, outcomes: [], unseen: [] };
  const { round, previous, outcomes, unseen } = work.react;
  const instead = stageInsteadOfTurn(task, work, round);
  if (instead) {
    work.stage = instead;
    return;
  }
  const input = {
    ...stepInput<InstructionStep>(task, work),
    position: `${workName(work)}:${round}`,
    background: backgroundOf(task),
    round,
    previous,
    outcomes,
    deviations: unseen,
    isAnswer: isAnswer(task, work),
  };
  runForWork(task, work, takeTurn, input, `round ${round + 1}`);
}

function startReflection(task: Task, work: Work, { trouble }: At<'reflect'>): void {
  if (task.state.counts.iterations >= task.limits.maxIterations) {
    work.stage = stageWithoutRepair(work, trouble);
    return;
  }
  const input = {
    ...stepInput(task, work),
    position: `${workName(work)}:reflect:${work.tries}`,
    background: backgroundOf(task),
    depth: reflectionDepth(task, work, trouble),
    trouble: trouble.reason,
    call: trouble.call,
    applied: trouble.applied,
    deviations: work.deviations,
    mayAsk: task.interactive,
  };
  runForWork(task, work, reflect, input, 'reflect');
}
