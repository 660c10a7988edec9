// Starts, follows and approves tasks for several tenants. See docs/guides/backend.md.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createClient, type Task, YnuoError } from 'ynuo/client';

// In place of your own sign-in: API_TOKENS='{"TOKEN":"TENANT"}'.
const tenants = new Map<string, string>(Object.entries(JSON.parse(process.env.API_TOKENS ?? '{}')));
const route = /^\/payments\/([\w-]{1,64})(\/events|\/approvals)?(?:\/([^/]+))?$/;
const httpStatuses: Record<string, number> = { unknown_task: 404, no_worker: 503 };

const ynuo = await createClient();

async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const tenant = tenants.get(request.headers.authorization?.replace(/^Bearer /, '') ?? '');
  if (!tenant) return send(response, 401, { code: 'unknown_token' });
  const [, invoiceId, part = '', approvalId = ''] = request.url?.match(route) ?? [];
  if (!invoiceId) return send(response, 404, { code: 'unknown_route' });

  // Ynuo lets any client reach any task. Tenants are kept apart here: none can name an ID with another's prefix.
  const task = ynuo.task(`${tenant}:${invoiceId}`);
  switch (`${request.method} ${part}`.trim()) {
    case 'PUT':
      // The same ID gives the same task, so a repeated request pays once.
      await ynuo.start({
        id: task.id,
        agent: 'billing',
        principal: { id: tenant },
        context: { tenant },
        plan: { steps: [{ id: 'pay', tool: 'pay_invoice', args: { invoiceId: '{{inputs.invoiceId}}' } }] },
        inputs: { invoiceId },
      });
      return send(response, 202, { invoiceId });
    case 'GET':
      return send(response, 200, await task.status());
    case 'GET /events':
      return follow(task, request, response);
    case 'POST /approvals':
      await task.approve(decodeURIComponent(approvalId), { by: tenant });
      return send(response, 200, { invoiceId });
    default:
      return send(response, 405, { code: 'unknown_method' });
  }
}

/** Server-sent events. A client that reconnects sends the last ID that it saw, and misses nothing. */
async function follow(task: Task, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const after = Number(request.headers['last-event-id'] ?? 0);
  if (!Number.isSafeInteger(after) || after < 0) return send(response, 400, { code: 'bad_last_event_id' });
  const left = new AbortController();
  response.on('close', () => left.abort());
  // Throws for an unknown task while there is still time to answer 404.
  await task.status();
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' }).flushHeaders();
  for await (const { position, at, type, message } of task.events({ after, signal: left.signal })) {
    response.write(`id: ${position}\ndata: ${JSON.stringify({ at, type, message })}\n\n`);
  }
  response.end(`event: result\ndata: ${JSON.stringify(await task.result({ signal: left.signal }))}\n\n`);
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

const server = createServer((request, response) => {
  handle(request, response).catch((error: unknown) => {
    if (response.headersSent) return response.destroy();
    // Messages are written for the operator, so a tenant gets the code alone.
    if (error instanceof YnuoError) return send(response, httpStatuses[error.code] ?? 409, { code: error.code });
    if (error instanceof URIError) return send(response, 400, { code: 'bad_path' });
    console.error(error);
    return send(response, 500, { code: 'internal' });
  });
});
server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
