import { z } from 'zod';
import type { YnuoClient } from '../../client/index.js';
import { connectionOf } from '../../client/reads/records.js';
import type { JsonObject } from '../../core/json.js';
import type { Template } from '../../core/plans/plan.js';
import type { Agent } from '../../define/agents/agent.js';
import * as is from '../../platform/options.js';
import type { Ability, OfferedAgent } from '../../report/console-api.js';
import { lazyClient } from '../chat/options.js';
import { type Caller, checkCaller, type Refusal } from '../common/callers.js';
import type { WithLazyClient } from '../common/serving.js';

/** Who uses the console. The principal's ID is recorded as `by` with each verdict. */
export interface ConsoleUser extends Caller {
  /**
   * The tasks that the user can see and act on: all of the namespace, or those of one principal's ID, of one agent, or
   * both. Default: the user's own.
   */
  scope?: 'all' | { principal?: string; agent?: string };
  /** What the user may do within that scope. Any of them includes `view`. Default: all but `halt`. */
  can?: readonly ('view' | 'decide' | 'steer' | 'start' | 'halt')[];
}

/** A user whose scope is spelled out. One that names nothing has every task. */
export interface ScopedUser extends Caller {
  scope: { principal?: string; agent?: string };
  can: Ability[];
  /** Only in `ynuo dev`, where one person has every role. */
  mayApproveOwn?: boolean;
}

export interface ConsoleOptions {
  client: YnuoClient;
  /** Says who makes the request, or refuses it by returning nothing. It must leave the body unread. */
  authorize(request: Request): ConsoleUser | Refusal | Promise<ConsoleUser | Refusal>;
  /** The agents that a user can start or chat with. An agent's definition also offers its templates. Default: any. */
  agents?: (string | Pick<Agent, 'name' | 'templates'>)[];
  /** The front page of the Temporal UI, for links to tasks. Default: the embedded server's, else `YNUO_UI_URL`. */
  uiUrl?: string;
  /** Told why a request failed unexpectedly. Text that it returns is shown to the user. Default: `console.error`. */
  onError?(error: Error): unknown;
  /** For the tasks that the console starts. Default: the client's. */
  taskQueue?: string;
}

export const abilities: Ability[] = ['view', 'decide', 'steer', 'start', 'halt'];

const scopeForms = '"all", or an object with "principal", "agent" or both';

// A key with `undefined` is refused, because a failed look-up of the user's role must not give them the default.
const scopeSchema = z
  .strictObject({ principal: is.filledText.exactOptional(), agent: is.filledText.exactOptional() })
  .superRefine((scope, context) => {
    if (scope.principal === undefined && scope.agent === undefined)
      is.report(context, `has an object as "scope", which must be ${scopeForms}.`);
  });
const userSchema = z.strictObject({
  principal: is.anything,
  context: is.anything.optional(),
  scope: z.literal('all').or(scopeSchema).describe(scopeForms).optional(),
  can: z
    .array(z.enum(abilities))
    .describe(`a list of some of ${abilities.join(', ')}`)
    .exactOptional(),
} satisfies is.Shape<keyof ConsoleUser>);
const blanks: JsonObject = { number: 0, integer: 0, boolean: false, array: [], object: {} };

const fields: is.Shape<keyof ConsoleOptions> = {
  client: lazyClient((client) => Boolean(connectionOf(client))),
  authorize: is.callable,
  agents: z.array(is.named('an agent or its name')).describe('a list of agents or their names'),
  uiUrl: z.custom((url) => /^https?:\/\/./.test(`${url}`)).describe('an address that begins with https: or http:'),
  onError: is.callable,
  taskQueue: is.filledText,
};

export function checkConsoleOptions(options: WithLazyClient<ConsoleOptions>): void {
  is.checkOptions('createConsole', options, is.options(fields, 'client', 'authorize'));
}

/** A mistake in the scope would open every task to the user, so it is an error. */
export function checkUser(user: ConsoleUser): ScopedUser {
  const caller = checkCaller(user);
  const { scope = { principal: caller.principal.id }, can = abilities.filter((one) => one !== 'halt') } = user;
  is.refuseAny('invalid_options', 'What authorize returned', is.problemsOf(userSchema, { ...user }));
  const granted = abilities.filter((one) => can.includes(one) || (one === 'view' && can.length > 0));
  return { ...caller, scope: scope === 'all' ? {} : scope, can: granted };
}

/** Nothing where any agent's name may be typed. */
export function offeredAgents({ agents }: ConsoleOptions, { scope }: ScopedUser): OfferedAgent[] | undefined {
  return (agents ?? (scope.agent === undefined ? undefined : [scope.agent]))
    ?.map((one) =>
      typeof one === 'string' ? { name: one, templates: [] } : { name: one.name, templates: templatesOf(one) },
    )
    .filter(({ name }) => name === (scope.agent ?? name));
}

/** A template in a file is read only by workers, so at most its name is known here. */
function templatesOf({ templates = [] }: Pick<Agent, 'templates'>): OfferedAgent['templates'] {
  const named = Array.isArray(templates)
    ? templates.filter((template) => typeof template !== 'string')
    : Object.entries(templates).map(([name, plan]) => ({ ...(typeof plan === 'string' ? {} : plan), name }));
  return (named as Pick<Template, 'name' | 'description' | 'inputs'>[]).map(({ name, description, inputs = {} }) => ({
    name,
    description,
    inputs: Object.fromEntries(
      Object.entries(inputs).map(([key, schema]) => [key, schema.default ?? blanks[`${schema.type}`] ?? '']),
    ),
  }));
}
