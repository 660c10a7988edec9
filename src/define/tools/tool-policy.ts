import type { ToolPolicy } from '../../core/contracts/calls.js';
import { toMilliseconds } from '../../core/durations.js';
import { messageOf, YnuoError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { fallbackName } from './define-tool.js';
import type { Tool } from './tool.js';

const defaultTimeout = 10_000;

const defaultRetries = 2;

export function timeoutOf(tool: Tool): number {
  return toMilliseconds(tool.timeout ?? defaultTimeout);
}

export function retriesOf(tool: Tool): number {
  return tool.retries ?? defaultRetries;
}

export function resourceOf(tool: Tool, context: JsonObject): ToolPolicy['resource'] {
  if (!tool.resource) return undefined;
  const { name, limit } = tool.resource;
  try {
    const named = typeof name === 'function' ? name(context) : name;
    if (typeof named !== 'string' || named === '') throw new Error('it gave no text');
    return { name: named, limit, timeout: timeoutOf(tool) };
  } catch (error) {
    throw new YnuoError(
      'invalid_resource',
      `The resource name of ${tool.name} failed: ${messageOf(error)}. Check the task's context.`,
    );
  }
}

export function policyOf(tool: Tool, context: JsonObject): ToolPolicy {
  const { effect, untrusted } = tool;
  return {
    write: effect !== 'read' || undefined,
    untrusted,
    fallback: fallbackName(tool),
    resource: resourceOf(tool, context),
  };
}
