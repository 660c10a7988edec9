import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Worker } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
import type { Store } from '../platform/store/store.js';
import { cannotListen, type ListenAddress } from './settings.js';

/** The worst comes first. */
const statuses = ['draining', 'starting', 'not_polling', 'temporal_unreachable', 'store_unreachable', 'ok'] as const;
type Status = (typeof statuses)[number];
type Check = () => Promise<Status>;

const answerTimeout = 2_000;
/** The workers of a process that name the same address share an endpoint, which is as healthy as the worst of them. */
const endpoints = new Map<string, { checks: Set<Check>; listening: Promise<Server> }>();

export function healthCheck(workers: Worker[], store: Store): Check {
  const temporal = probe(async () => {
    const { connection, options } = workers[0] as Worker;
    await connection?.withDeadline(Date.now() + answerTimeout, () =>
      connection.workflowService.describeNamespace({ namespace: options.namespace }),
    );
  });
  const database = probe(() => store.tasks.locate(''));
  const polling = (): Status => (workers.length > 0 ? worst(workers.map(statusOf)) : 'starting');
  return async () => {
    if (polling() !== 'ok') return polling();
    const [temporalAnswers, storeAnswers] = await Promise.all([temporal(), database()]);
    return worst([
      polling(),
      temporalAnswers ? 'ok' : 'temporal_unreachable',
      storeAnswers ? 'ok' : 'store_unreachable',
    ]);
  };
}

function statusOf(worker: Worker): Status {
  const { runState, workflowPollerState, activityPollerState } = worker.getStatus();
  if (runState === 'INITIALIZED') return 'starting';
  if (runState === 'FAILED' || [workflowPollerState, activityPollerState].includes('FAILED')) return 'not_polling';
  return runState === 'RUNNING' ? 'ok' : 'draining';
}

function worst(found: Status[]): Status {
  return statuses.find((status) => found.includes(status)) ?? 'draining';
}

/** Reports whether `ask` succeeds in time. Concurrent checks share one call, so they don't pile up if it hangs. */
function probe(ask: () => Promise<unknown>): () => Promise<boolean> {
  let asked: Promise<boolean> | undefined;
  return () => {
    asked ??= new Promise((resolve) => {
      const timer = setTimeout(resolve, answerTimeout, false).unref();
      const end = (answered: boolean) => (): void => {
        clearTimeout(timer);
        asked = undefined;
        resolve(answered);
      };
      ask().then(end(true), end(false));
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
  const status = worst(await Promise.all([...checks].map((check) => check())));
  response
    .writeHead(status === 'ok' ? 200 : 503, { 'content-type': 'application/json', 'cache-control': 'no-store' })
    .end(`${JSON.stringify({ status })}\n`);
}
