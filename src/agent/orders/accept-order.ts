import type { CallOutcome } from '../../core/contracts/calls.js';
import type { ForStep } from '../../core/contracts/common.js';
import type { Value } from '../../core/contracts/values.js';
import { clip } from '../../core/json.js';
import type { AgentStep } from '../../core/plan.js';
import { acceptanceFailure } from '../../runtime/acceptance-failure.js';
import { validateMasked } from '../../runtime/parse-masked.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { subAgentsFor } from './team.js';

/** The sub-agent's worker may run another version of the agent, so the controller checks against its own. */
export async function acceptOrder(
  task: TaskContext,
  input: ForStep<AgentStep> & { agent: string; value: Value },
): Promise<CallOutcome> {
  const result = await task.load(input.value);
  // Whoever took the order over, the next step expects what the named sub-agent promises.
  const schema = subAgentsFor(task, input.step.agent)[0]?.output;
  const valid = schema && (await validateMasked(task.redactor, schema, result, { decode: 'stored' }));
  const problem =
    valid?.ok === false
      ? `does not fit the schema: ${valid.problems.join('; ')}`
      : await acceptanceFailure(task, input, result);
  if (!problem) return { kind: 'ok', value: input.value };
  return {
    kind: 'failed',
    reason: { code: 'invalid_result', message: clip(`Its result ${problem}`, 1_500) },
    wrong: true,
  };
}
