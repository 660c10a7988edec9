// The parts of activities' inputs that come from the task's state.
import type { ForStep, ForTask } from '../contracts/common.js';
import type { Background } from '../contracts/model-activities.js';
import { resultKey, type Scope } from '../contracts/values.js';
import type { Step } from '../plan.js';
import { dependenciesOf } from '../references.js';
import { droppedTools } from '../state.js';
import type { Work } from '../work.js';
import type { TaskMachine } from './task-machine.js';

export function scopeOf({ state }: TaskMachine, keys: string[]): Scope {
  const values: Scope['values'] = {};
  for (const key of keys) if (state.values[key]) values[key] = state.values[key];
  const archived = state.archives.length > 0 && keys.some((key) => !values[key]);
  return archived ? { values, archives: state.archives } : { values };
}

export function stepInput<S extends Step>(task: TaskMachine, { stepId, item }: Work): Omit<ForStep<S>, keyof ForTask> {
  const step = task.schedule.record(stepId).step as S;
  return {
    step,
    item,
    scope: scopeOf(
      task,
      dependenciesOf(step).map((id) => resultKey(id)),
    ),
  };
}

export function backgroundOf({ state }: TaskMachine): Background {
  return { brief: state.brief, answers: state.answers, droppedTools: droppedTools(state) };
}
