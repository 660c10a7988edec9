import { executeChild } from '@temporalio/workflow';
import { agentTask } from 'ynuo/workflows';

export * from 'ynuo/workflows';

export async function outer(plan) {
  return (await executeChild(agentTask, { args: [{ plan }] })).output;
}
