// What follows from a call that ran with an approver's arguments.
import { asText } from '../json.js';
import { keepLatest } from '../machine/state.js';
import { type Call, type Work, workName } from '../machine/work.js';
import { addDeviation } from './recovery.js';
import { requestReplan } from './replanning.js';
import type { TaskMachine } from './task-machine.js';

/** Every model reads the answers that people have given, so an edit is kept as one. */
export function noteEdit(task: TaskMachine, work: Work, { edits }: Call): void {
  const edit = edits?.at(-1);
  if (!edit) return;
  const { args, tool, by = 'A person' } = edit;
  const cause = `${by} changed the arguments of ${tool} in step "${workName(work)}".`;
  const question = `${cause} With which arguments did it run?`;
  const isInline = 'inline' in args;
  keepLatest(
    task.state.answers,
    isInline ? { question, answer: args.inline } : { question, answer: null, stored: args },
    30,
  );
  addDeviation(task, work, {
    cause,
    impact: 'The change is final, so do not make up for it with another call.',
    fix: isInline ? `It ran with ${asText(args.inline)}.` : 'It ran with their arguments.',
  });
  if (hasLaterWrites(task) && !task.state.replans.some(({ cause }) => cause === 'assumption')) {
    const reason = `${cause} The change is final. Bring the unfinished lines in line with it.`;
    requestReplan(task, { cause: 'assumption', reason });
  }
}

/** The planner chose them for the old values, which a mail may quote. */
function hasLaterWrites({ state, schedule }: TaskMachine): boolean {
  const writes = (id: string): boolean => ['write', 'agent'].includes(schedule.lane(id));
  return (
    state.plan?.byModel === true &&
    state.steps.some(({ step, status, turn }) => (turn ?? status) === 'pending' && writes(step.id))
  );
}
