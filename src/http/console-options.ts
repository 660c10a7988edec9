import type { YnuoClient } from '../client/index.js';
import { connectionOf } from '../client/records.js';
import { YnuoError } from '../core/errors.js';
import * as is from '../core/fields.js';
import { isObject, type JsonObject } from '../core/json.js';
import type { Template } from '../core/plan.js';
import type { Agent } from '../define/agents/agent.js';
import type { Ability, OfferedAgent } from '../report/console-api.js';
import { type Caller, checkCaller, type Refusal } from './options.js';
import type { WithLazyClient } from './serving.js';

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

const userFields: Record<keyof ConsoleUser, is.Rule> = {
  principal: is.anything,
  context: is.anything,
  scope: is.rule(
    '"all", or an object with "principal", "agent" or both',
    (value) => value === 'all' || (isObject(value) && Object.keys(value).length > 0),
  ),
  can: is.listOf(is.oneOf(...abilities), `a list of some of ${abilities.join(', ')}`),
};
const blanks: JsonObject = { number: 0, integer: 0, boolean: false, array: [], object: {} };
const agent = is.rule('an agent', (value) => is.filledText.test(isObject(value) ? value.name : value));

const fields: Record<keyof ConsoleOptions, is.Rule> = {
  client: is.required(
    is.either(
      is.rule('what createClient resolves to', (value) => isObject(value) && !!connectionOf(value)),
      is.callable,
    ),
  ),
  authorize: is.required(is.callable),
  agents: is.listOf(agent, 'a list of agents or their names'),
  uiUrl: is.rule('an address that begins with https: or http:', (value) => /^https?:\/\/./.test(`${value}`)),
  onError: is.callable,
  taskQueue: is.filledText,
};

export function checkConsoleOptions(options: WithLazyClient<ConsoleOptions>): void {
  is.checkOptions('createConsole', options, fields);
}

/** A mistake in the scope would open every task to the user, so it is an error. */
export function checkUser(user: ConsoleUser): ScopedUser {
  const caller = checkCaller(user);
  const { scope = { principal: caller.principal.id }, can = abilities.filter((one) => one !== 'halt') } = user;
  // A failed look-up of the user's role must not give them the default.
  const canRule = 'can' in user ? is.required(userFields.can) : userFields.can;
  const problems = is.fieldProblems({ ...user }, { ...userFields, can: canRule });
  if (isObject(scope)) {
    const stated = (key: string): is.Rule => (key in scope ? is.required(is.filledText) : is.filledText);
    problems.push(...is.fieldProblems(scope, { principal: stated('principal'), agent: stated('agent') }, 'scope.'));
  }
  if (problems.length > 0)
    throw new YnuoError('invalid_options', problems.map((problem) => `What authorize returned ${problem}`).join('\n'));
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
