import { activityInfo } from '@temporalio/activity';

/** The workflow run that the current activity belongs to. */
export function currentRun(): { workflowId: string; runId: string } {
  const run = activityInfo().workflowExecution;
  if (!run) throw new Error("Ynuo's activities run only in its workflows.");
  return run;
}
