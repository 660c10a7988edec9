// What a tool's options come to for one task.
import type { ToolPolicy } from '../../core/contracts/calls.js';
import { toMilliseconds } from '../../core/durations.js';
import { clip, type JsonObject } from '../../core/json.js';
import { defaultSettles } from '../../core/limits.js';
import { maxIdLength } from '../../core/names.js';
import type { Principal } from '../../core/task.js';
import { digest } from '../../platform/digest.js';
import { callbackTimeout, callUser, callUserSync } from '../../platform/user-code.js';
import { fallbackName } from './define-tool.js';
import type { Tool } from './tool.js';

const defaultTimeout = 10_000;

const defaultRetries = 2;

export function timeoutOf(tool: Tool): number {
  return toMilliseconds(tool.timeout ?? defaultTimeout);
}

export function settlingTimeOf(tool: Tool): number {
  return toMilliseconds(tool.settles ?? defaultSettles);
}

export function retriesOf(tool: Tool): number {
  return tool.retries ?? defaultRetries;
}

export function resourceOf(tool: Tool, context: JsonObject): ToolPolicy['resource'] {
  if (!tool.resource) return undefined;
  const { name, limit } = tool.resource;
  const check = (named: unknown): void => {
    if (typeof named !== 'string' || named === '') throw new Error("it gave no text. Check the task's context");
  };
  const named =
    typeof name === 'function'
      ? callUserSync(`the resource name of ${tool.name}`, () => name(context), { code: 'invalid_resource', check })
      : name;
  // The name is part of a workflow's ID.
  const short = named.length <= maxIdLength ? named : `${clip(named, 100)}${digest(named)}`;
  return { name: short, limit, timeout: timeoutOf(tool) };
}

/** Calls one of a tool's lesser functions, which gets the tool's timeout where that is longer than the usual. */
export function callToolOption<T>(tool: Tool, option: keyof Tool, run: () => T | Promise<T>): Promise<T> {
  return callUser(`the "${option}" function of ${tool.name}`, run, {
    timeout: Math.max(timeoutOf(tool), callbackTimeout),
  });
}

export function policyOf(tool: Tool, context: JsonObject): ToolPolicy {
  const { effect, local, untrusted } = tool;
  return {
    write: effect !== 'read' || undefined,
    local: local || undefined,
    untrusted: untrusted || undefined,
    fallback: fallbackName(tool),
    resource: resourceOf(tool, context),
  };
}

export function missingPermissions(tool: Tool, principal: Principal | undefined): string[] {
  return (tool.permissions ?? []).filter((permission) => !principal?.permissions?.includes(permission));
}

export function isPermitted(tool: Tool, principal: Principal | undefined): boolean {
  return missingPermissions(tool, principal).length === 0;
}

// An AI SDK tool's description may depend on the task's context.

type Describer = (context: JsonObject) => string;

// A symbol key survives a spread of the tool, and another copy of this module finds it too.
const describerKey = Symbol.for('ynuo.describer');

export function withDescriber(tool: Tool, describer: Describer): Tool {
  return Object.assign({ [describerKey]: describer }, tool);
}

/** The tool as the model of a task with this context is told of it. */
export function describedFor(tool: Tool & { [describerKey]?: Describer }, context: JsonObject): Tool {
  const describer = tool[describerKey];
  return describer ? { ...tool, description: describer(context) } : tool;
}
