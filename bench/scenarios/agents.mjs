// The agents of every scenario. Their tools ask the service how to behave.
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { policy, rulesIn, toolRules } from './rules.mjs';
import { agentName, helperName, resourceName, timeouts, toolIn } from './tools.mjs';

const maxLocalTimeout = 10_000;

function toolOf(name, timeout, { release, post, block, rules, lateness = 500 }, toolNames) {
  const traits = toolIn(release, name);
  const { effect, input, delivery, approval, untrusted, local, shared, reconciles, final, late } = traits;
  const send = async (action, args, { context, requestId, attempt, deadline, signal, waitFor }, undoes) => {
    const call = { run: context.run, action, tool: name, args, requestId, attempt, deadline, release, undoes };
    if (late) call.lateness = lateness;
    let reply = await post(call, signal);
    if (reply.before) {
      await block(reply.before.block ?? 0);
      reply = await post({ ...call, prepared: true }, reply.before.ignoreSignal ? undefined : signal);
    }
    if (reply.refusal) throw new ToolError(reply.refusal, { retryable: reply.retryable });
    if (reply.error) throw new Error(reply.error);
    return reply.event ? waitFor(reply.event, { timeout: reply.timeout }) : reply.output;
  };
  return defineTool({
    name,
    description: name,
    effect,
    // Ynuo tells a deploy by the identity of the schema, and simulated workers share a process.
    input: input.clone(),
    // The other is the default.
    delivery: delivery === 'at-least-once' ? delivery : undefined,
    settles: late ? 2 * lateness : 0,
    approval,
    untrusted,
    local,
    timeout: local ? Math.min(timeout, maxLocalTimeout) : timeout,
    retries: 1,
    ...toolRules(traits, rulesIn(release, rules), { release, toolNames }),
    run: (args, context) => send('run', args, context),
    ...(shared && { resource: { name: ({ run }) => resourceName(run), limit: 1 } }),
    ...(reconciles && { reconcile: (args, context) => send('reconcile', args, context) }),
    ...(effect === 'write' &&
      !final && { compensate: (args, output, context) => send('undo', args, context, output?.receipt) }),
  });
}

/** It is still being retried when most commands come. */
function onWaiting(_wait, { attempt }) {
  if (attempt < 3) throw new Error('The chat is down.');
}

/**
 * The agents with one timeout and these tools, for one worker. Its `post(call, signal)` reaches the service, and its
 * `block(milliseconds)` stops all that it does.
 */
export function agentsOf(timeout, toolNames, worker) {
  const { release, model, rules } = worker;
  // The helper has none of its own.
  const own = rulesIn(release, rules).policy && { policy };
  const tools = toolNames.flatMap((name) =>
    toolIn(release, name).absent ? [] : [toolOf(name, timeouts[timeout], worker, toolNames)],
  );
  const team = [defineAgent({ name: helperName(timeout), description: 'Follows a script.', tools, model })];
  return [
    defineAgent({ name: agentName({ timeout }), tools, team, onWaiting, ...own }),
    defineAgent({ name: agentName({ timeout, model }), tools, team, model, ...own }),
  ];
}
