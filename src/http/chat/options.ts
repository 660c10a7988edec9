import { z } from 'zod';
import type { YnuoClient } from '../../client/index.js';
import { isObject } from '../../core/json.js';
import type { Limits } from '../../core/limits.js';
import type { Mode } from '../../core/plans/plan.js';
import type { Wait } from '../../core/task.js';
import { limitsSchema } from '../../define/plans/limits.js';
import * as is from '../../platform/options.js';
import type { Caller, Refusal } from '../common/callers.js';
import type { WithLazyClient } from '../common/serving.js';

/** What a page gets of a tool's calls, beside the tool's name and how far each call is. */
export interface ShownTool {
  /** Words for people, such as "Looking up your order". */
  title?: string;
  args?: boolean;
  result?: boolean;
}

export interface HandlerOptions {
  client: YnuoClient;
  agent: string;
  /** Says who makes the request, or refuses it by returning nothing. It must leave the body unread. */
  authorize(request: Request): Caller | Refusal | Promise<Caller | Refusal>;
  /** The tools whose calls the page sees. Default: none. */
  showTools?: string[] | Record<string, ShownTool>;
  /** The calls that the caller may approve or reject, and so sees with their arguments. Default: none. */
  allowApproval?:
    | string[]
    | ((wait: Extract<Wait, { kind: 'approval' }>, caller: Caller) => boolean | Promise<boolean>);
  /** Told why a task or a request failed. Text that it returns is shown to the caller. Default: `console.error`. */
  onError?(error: Error): unknown;
  /** Whether stopping a task undoes its writes, as `abort` does. Default: true. */
  rollbackOnStop?: boolean;
  /** Default: 4 MiB. */
  maxBodyBytes?: number;
  /** Milliseconds between the comments that keep a silent response open. Default: 15,000. */
  keepAliveMs?: number;
  mode?: Mode;
  limits?: Partial<Limits>;
  /** Default: the client's. */
  taskQueue?: string;
}

/** A client that passes the test, or a function that gives one. */
export function lazyClient(isClient: (value: Record<string, unknown>) => boolean): z.ZodType {
  return z
    .custom((value) => isObject(value) && isClient(value))
    .describe('what createClient resolves to')
    .or(is.callable);
}

const shownTool = is
  .options<is.Shape<keyof ShownTool>>({ title: is.text, args: is.flag, result: is.flag })
  .describe('an object such as {}');

const fields: is.Shape<keyof HandlerOptions> = {
  client: lazyClient((client) => typeof client.send === 'function'),
  agent: is.filledText,
  authorize: is.callable,
  showTools: is.texts.or(z.object({}).catchall(shownTool)),
  allowApproval: is.texts.or(is.callable),
  onError: is.callable,
  rollbackOnStop: is.flag,
  maxBodyBytes: is.wholeNumber(1),
  keepAliveMs: is.wholeNumber(1),
  mode: is.mode,
  limits: limitsSchema,
  taskQueue: is.filledText,
};

export function checkHandlerOptions(options: WithLazyClient<HandlerOptions>): void {
  is.checkOptions('createHandler', options, is.options(fields, 'client', 'agent', 'authorize'));
}

export function shownTools({ showTools = [] }: Pick<HandlerOptions, 'showTools'>): Map<string, ShownTool> {
  return new Map(Array.isArray(showTools) ? showTools.map((name) => [name, {}]) : Object.entries(showTools));
}

/** How a text for the caller may name a tool, if at all. */
export function titlesOf(options: Pick<HandlerOptions, 'showTools'>): (tool: string) => string | undefined {
  const shown = shownTools(options);
  return (tool) => (shown.has(tool) ? (shown.get(tool)?.title ?? tool) : undefined);
}
