// A pattern can take hours over a short text, and nothing else runs on the worker meanwhile.
import { createContext, Script } from 'node:vm';

export type Limit = <T>(work: () => T) => T;

const milliseconds = 400;
/** A large value may take that long for each so many characters. */
const charsPerLimit = 1_000_000;
const script = new Script('work()');
let context: { work?: () => unknown } | undefined;

/** Whether checking against the schema may take much longer than reading the value does. */
export function mayTakeLong(schema: object): boolean {
  return /"(pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/.test(
    JSON.stringify(schema),
  );
}

/** Undefined where the work was stopped. It is tried twice, since the first time the process may only have been held up. */
export function withinTimeLimit<T>(work: () => T, value?: unknown): T | undefined {
  context ??= createContext({});
  for (let tries = 0, timeout = milliseconds; tries < 2; tries += 1) {
    try {
      return script.runInContext(Object.assign(context, { work }), { timeout });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      const chars = JSON.stringify(value, (_key, inner) => (typeof inner === 'bigint' ? 0 : inner))?.length ?? 0;
      timeout = milliseconds * Math.max(1, Math.ceil(chars / charsPerLimit));
    } finally {
      context.work = undefined;
    }
  }
  return undefined;
}
