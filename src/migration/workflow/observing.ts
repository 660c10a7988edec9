import type { Value } from '../../core/contracts/common.js';
import { reasonOf } from './activities.js';
import type { Task } from './task.js';

export interface Observation {
  findings: string[];
  /** The observer could not be asked. The result is then unverified, and is not sent back for correction. */
  down?: boolean;
}

export async function observe(
  task: Task,
  position: string,
  value: Value,
  order?: { path: string; order: string },
): Promise<Observation> {
  const input = { position, value, path: order?.path ?? task.path, order: order?.order, answers: task.state.answers };
  try {
    return await task.runWhenActive('observe', input, { summary: 'Check the result' });
  } catch (error) {
    return { findings: [`The observer could not check the result: ${reasonOf(error).message}`], down: true };
  }
}
