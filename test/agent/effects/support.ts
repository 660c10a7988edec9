import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { callTool } from '../../../src/agent/effects/call-tool.js';

export const inActivity = (run) =>
  new MockActivityEnvironment(undefined, { logger: new DefaultLogger('ERROR') }).run(run);

/** Makes the call of a tool step as its activity does, with no workflow. */
export function call(task, tool, { id = 'step', args = {}, ...request } = {}) {
  const step = { id, tool, args };
  return inActivity(() =>
    callTool(task, {
      task: task.record.key,
      step,
      tool,
      scope: { values: {} },
      position: '',
      decision: 'plan',
      ...request,
    }),
  );
}
