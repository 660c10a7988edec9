// Stands in for a task, with only what concerns the expiry of updates.
import { ApplicationFailure, condition, defineUpdate, setHandler } from '@temporalio/workflow';

export async function agentTask({ clockAhead }) {
  const taken = [];
  let isOver = false;
  const validator = (_, { notAfter } = {}) => {
    if (Date.now() + clockAhead > notAfter) throw ApplicationFailure.nonRetryable('Too late.', 'expired');
  };
  setHandler(defineUpdate('pause'), (...args) => void taken.push(args.length), { validator });
  setHandler(defineUpdate('resume'), async () => {
    isOver = true;
    await condition(() => false);
  });
  await condition(() => isOver);
  return taken;
}
