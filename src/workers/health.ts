import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Worker } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
import { scrub } from '../platform/redaction/scrub.js';
import type { Store } from '../platform/store/store.js';
import { cannotListen, type ListenAddress } from './settings.js';

/** The worst comes first. */
const statuses = [
  'draining',
  'starting',
  'not_polling',
  'temporal_unreachable',
  'store_unreachable',
  'store_unwritable',
  'ok',
] as const;
type Status = (typeof statuses)[number];
type Health = { status: Status; cause?: string };
type Check = () => Promise<Health>;

const answerTimeout = 2_000;
/** The workers of a process that name the same address share an endpoint, which is as healthy as the worst of them. */
const endpoints = new Map<string, { checks: Set<Check>; listening: Promise<Server> }>();

export function healthCheck(workers: Worker[], store: Store): Check {
  const temporal = probe('temporal_unreachable', async () => {
    const { connection, options } = workers[0] as Worker;
    await connection?.withDeadline(Date.now() + answerTimeout, () =>
      connection.workflowService.describeNamespace({ namespace: options.namespace }),
    );
    return { status: 'ok' };
  });
  const database = probe('store_unreachable', async () => {
    const problem = await store.check();
    return problem ? { status: problem.code as Status, cause: scrub(problem.message) } : { status: 'ok' };
  });
  const polling = (): Health =>
    workers.length > 0 ? worst(workers.map((worker) => ({ status: statusOf(worker) }))) : { status: 'starting' };
  return async () => {
    if (polling().status !== 'ok') return polling();
    const answers = await Promise.all([temporal(), database()]);
    return worst([polling(), ...answers]);
  };
}

function statusOf(worker: Worker): Status {
  const { runState, workflowPollerState, activityPollerState } = worker.getStatus();
  if (runState === 'INITIALIZED') return 'starting';
  if (runState === 'FAILED' || [workflowPollerState, activityPollerState].includes('FAILED')) return 'not_polling';
  return runState === 'RUNNING' ? 'ok' : 'draining';
}

function worst(found: Health[]): Health {
  return found.toSorted((a, b) => statuses.indexOf(a.status) - statuses.indexOf(b.status))[0] ?? { status: 'draining' };
}

/** Gives `status` unless `ask` succeeds in time. Concurrent checks share one call, so they don't pile up if it hangs. */
function probe(status: Status, ask: Check): Check {
  let asked: Promise<Health> | undefined;
  return () => {
    asked ??= new Promise((resolve) => {
      const timer = setTimeout(resolve, answerTimeout, { status }).unref();
      const end = (health: Health): void => {
        clearTimeout(timer);
        asked = undefined;
        resolve(health);
      };
      ask().then(end, () => end({ status }));
    });
    return asked;
  };
}

/** Answers `/health` with the check until the function that it returns is called. */
export async function serveHealth(address: ListenAddress, check: Check): Promise<() => Promise<void>> {
  const known = endpoints.get(address.text);
  const checks = (known?.checks ?? new Set<Check>()).add(check);
  const listening = known?.listening ?? listen(address, checks);
  endpoints.set(address.text, { checks, listening });
  const server = await listening.catch((error) => {
    endpoints.delete(address.text);
    throw cannotListen(address, error.code ?? messageOf(error));
  });
  return async () => {
    checks.delete(check);
    if (checks.size > 0) return;
    endpoints.delete(address.text);
    server.close().closeAllConnections();
  };
}

async function listen({ host, port }: ListenAddress, checks: Set<Check>): Promise<Server> {
  const server = createServer((request, response) => void answer(request, response, checks)).listen(port, host);
  await once(server, 'listening');
  return server.unref();
}

async function answer({ url = '' }: IncomingMessage, response: ServerResponse, checks: Set<Check>): Promise<void> {
  if (!/^\/health\/?(?:\?|$)/.test(url)) return void response.writeHead(404).end('The health check is at /health.\n');
  const health = worst(await Promise.all([...checks].map((check) => check())));
  response
    .writeHead(health.status === 'ok' ? 200 : 503, { 'content-type': 'application/json', 'cache-control': 'no-store' })
    .end(`${JSON.stringify(health)}\n`);
}
