import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import * as is from '../../platform/options.js';
import { consoleBundle } from '../../report/bundles.js';
import { type Ability, type ConsoleSetup, callParameter, consoleHeader } from '../../report/console-api.js';
import { htmlOf, policyFor } from '../../report/page.js';
import {
  connectOnce,
  errorResponse,
  HttpError,
  readJson,
  requireJsonType,
  type WithLazyClient,
} from '../common/serving.js';
import { ConsoleAccess, staffWords } from './access.js';
import { commands } from './commands.js';
import { type ConsoleOptions, checkConsoleOptions, checkUser, offeredAgents } from './options.js';
import { reads } from './reads.js';
import { refuseIf, whyUnable } from './rights.js';

type Table = Record<
  string,
  { needs: Ability; fields: is.Shape; run(access: ConsoleAccess, input: never): Promise<unknown> }
>;

const maxBodyBytes = 2 * 2 ** 20;
const tables: Record<string, Table> = { GET: reads, POST: commands };
/** The other refusals of a task are about what was sent. */
const statuses: Record<string, number> = {
  wrong_approver: 403,
  unknown_task: 404,
  unknown_request: 409,
  task_ended: 409,
  wrong_state: 409,
  id_in_use: 409,
  different_caller: 409,
  unknown_halt: 404,
  no_worker: 503,
  workers_busy: 503,
  server_unreachable: 503,
  store_unavailable: 503,
  task_stalled: 503,
};

/**
 * Serves one page, on which people settle requests and watch, steer and start tasks. Mount it for GET and POST on any
 * path: the page calls back to its own address.
 */
export function createConsole(options: WithLazyClient<ConsoleOptions>): (request: Request) => Promise<Response> {
  return createConsoleHandler(options, { mayApproveOwn: false });
}

export function createConsoleHandler(
  options: WithLazyClient<ConsoleOptions>,
  { mayApproveOwn }: { mayApproveOwn: boolean },
): (request: Request) => Promise<Response> {
  checkConsoleOptions(options);
  const connect = connectOnce(options);
  const headers = {
    'cache-control': 'no-store',
    'content-security-policy': `${policyFor(consoleBundle)}; connect-src 'self'; img-src data:; frame-ancestors 'none'`,
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
    'x-frame-options': 'DENY',
  };
  return async (request) => {
    const response = await connect()
      .then((connected) => handle(connected, request, mayApproveOwn))
      .catch((error) => (request.signal.aborted ? new Response(null, { status: 499 }) : errorResponse(options, error)));
    for (const [name, value] of Object.entries(headers)) response.headers.set(name, value);
    return response;
  };
}

async function handle(options: ConsoleOptions, request: Request, mayApproveOwn: boolean): Promise<Response> {
  const { method } = request;
  if (!['GET', 'HEAD', 'POST'].includes(method))
    return new Response('The console takes only GET and POST.', { status: 405, headers: { allow: 'GET, HEAD, POST' } });
  const query = new URL(request.url).searchParams;
  const name = query.get(callParameter);
  const isPage = name === null && method !== 'POST';
  const authorized = await options.authorize(request);
  if (!authorized) throw new HttpError(401, 'You are not signed in, or may not do this.');
  const user = { ...checkUser(authorized), mayApproveOwn };
  refuseIf(whyUnable(user, 'view'));
  if (isPage) {
    requireNavigation(request);
    return page({ user: user.principal.id, can: user.can, scope: user.scope, agents: offeredAgents(options, user) });
  }

  requireSameOrigin(request);
  const table = tables[method] ?? {};
  const call = name !== null && Object.hasOwn(table, name) ? table[name] : undefined;
  if (!call) throw new HttpError(404, 'The console has no such call. Reload the page.');
  refuseIf(whyUnable(user, call.needs));
  if (method === 'POST') requireJsonType(request);
  const input = method === 'POST' ? await readJson(request, maxBodyBytes) : parseInput(query.get('input'));
  const problems = isObject(input) ? is.problemsOf(z.strictObject(call.fields), input) : ['must be a JSON object.'];
  if (problems.length > 0) throw new HttpError(400, problems.map((problem) => `The input ${problem}`).join('\n'));
  try {
    return Response.json(await call.run(new ConsoleAccess(options, user, request.signal), input as never));
  } catch (error) {
    // The name of the wrong store is for the operator.
    if (!(error instanceof YnuoError) || error.code === 'wrong_store') throw error;
    throw new HttpError(statuses[error.code] ?? 400, staffWords[error.code] ?? error.message);
  }
}

function page(setup: ConsoleSetup): Response {
  const html = htmlOf(consoleBundle, 'console', setup, '<link rel="icon" href="data:,">');
  return new Response(html, { headers: { 'content-type': 'text/html; charset=utf-8' } });
}

function parseInput(json: string | null): unknown {
  try {
    return JSON.parse(json ?? '');
  } catch {
    return undefined;
  }
}

/**
 * Refuses a call that another site has made with the user's cookies. Such a site can send the header only after a CORS
 * preflight. Middleware around the console may grant one, so what the browser says of the sender is checked too.
 */
function requireSameOrigin(request: Request): void {
  if (!request.headers.has(consoleHeader) || !isSameOrigin(request))
    throw new HttpError(403, "Only the console's own page can make this call.");
}

/** Another site may link to the page, which names the user and the agents, but its scripts may not fetch it. */
function requireNavigation(request: Request): void {
  if (request.headers.has('origin') && !isSameOrigin(request))
    throw new HttpError(403, 'Open the console in a tab of its own.');
}

function isSameOrigin({ headers, url }: Request): boolean {
  const site = headers.get('sec-fetch-site');
  if (site !== null) return site === 'same-origin';
  // Browsers leave that header out on plain HTTP, except to localhost.
  const origin = headers.get('origin');
  if (origin === null) return true;
  return URL.canParse(origin) && new URL(origin).host === (headers.get('host') ?? new URL(url).host);
}
