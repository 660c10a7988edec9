import { onTestFinished } from 'vitest';
import { mcpTools } from '../../../src/builtins/mcp/mcp-tools.js';
import { isToolError } from '../../../src/core/errors.js';

/** A server's tools, to call without a worker. */
export async function connect(options) {
  const source = mcpTools(options);
  onTestFinished(() => source.close());
  const tools = await source.load();
  const call = (args = {}, { name = tools[0].name, signal = new AbortController().signal, ...context } = {}) =>
    tools.find((tool) => tool.name === name).run(args, { requestId: 'request-1', signal, ...context });
  return { source, tools, call };
}

/** What Ynuo makes of a call. */
export const outcomeOf = (call) =>
  call.then(
    () => 'done',
    (error) => (isToolError(error) ? (error.retryable ? 'retryable' : 'permanent') : 'unknown'),
  );
