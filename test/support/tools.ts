import { defineTool, ToolError } from 'ynuo';

/** A tool that takes any arguments and keeps its calls in `calls`. By default it is a read that echoes them. */
export function spy(name, { run = (args) => args, ...options } = {}) {
  const calls = [];
  const tool = defineTool({
    name,
    description: `The test tool ${name}.`,
    input: { type: 'object' },
    effect: 'read',
    ...options,
    run: (args, context) => {
      calls.push({ args, ...context });
      return run(args, context);
    },
  });
  return Object.defineProperty(tool, 'calls', { value: calls });
}

export const writeSpy = (name, options = {}) => spy(name, { effect: 'write', ...options });

/** Holds tools up until the test opens it. */
export function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const untilAborted = (signal) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

/** A `run` that fails for good, and says that nothing happened. */
export const refusing = (message) => () => {
  throw new ToolError(message, { retryable: false });
};
