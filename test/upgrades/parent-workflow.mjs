import { executeChild } from '@temporalio/workflow';

/** A user's own workflow, with a task as its child. */
export const parent = (request, options) => executeChild('agentTask', { args: [request], ...options });
