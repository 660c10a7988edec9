import { checkCaller } from '../common/callers.js';
import {
  connectOnce,
  errorResponse,
  HttpError,
  readJson,
  requireJsonType,
  type WithLazyClient,
} from '../common/serving.js';
import { readChatRequest, readId } from './chat-request.js';
import { eventStream } from './event-stream.js';
import { checkHandlerOptions, type HandlerOptions } from './options.js';
import { Reply, type ReplySource } from './reply.js';
import { Session } from './session.js';

const headers = { 'cache-control': 'no-store' };

/**
 * Serves one agent to the AI SDK's `useChat`. Mount it for GET and POST on a path and all that is below it:
 * it takes `POST …`, `GET …/chats`, `GET …/:id/stream`, `GET …/:id/messages` and `POST …/:id/stop`.
 */
export function createHandler(options: WithLazyClient<HandlerOptions>): (request: Request) => Promise<Response> {
  checkHandlerOptions(options);
  const connect = connectOnce(options);
  return (request) =>
    connect()
      .then((connected) => handle(connected, request))
      .catch((error) => errorResponse(options, error));
}

async function handle(options: HandlerOptions, request: Request): Promise<Response> {
  const { maxBodyBytes = 4 * 2 ** 20, keepAliveMs = 15_000 } = options;
  const authorized = await options.authorize(request);
  if (!authorized) throw new HttpError(401, 'You are not signed in, or may not use this chat.');
  const caller = checkCaller(authorized);
  const reply = (source: ReplySource): Response =>
    eventStream(request, keepAliveMs, (write, signal) => new Reply(options, caller, source, write).stream(signal));

  const { pathname } = new URL(request.url);
  if (request.method === 'GET' && /\/chats\/?$/.test(pathname)) {
    const { client, agent, taskQueue } = options;
    const sessions = await client.sessions({ agent, taskQueue, principal: caller.principal });
    return Response.json(
      sessions.map(({ session: id, ...rest }) => ({ id, ...rest })),
      { headers },
    );
  }
  const [, id, action] = pathname.match(/\/([^/]+)\/(stream|messages|stop)\/?$/) ?? [];
  const method = action === 'stream' || action === 'messages' ? 'GET' : 'POST';
  if (request.method !== method)
    return new Response(`This address takes only ${method}.`, { status: 405, headers: { allow: method } });
  if (method === 'POST') requireJsonType(request);

  if (id === undefined) {
    const posted = readChatRequest(await readJson(request, maxBodyBytes));
    const session = new Session(options, caller, posted.session);
    return reply(await ('message' in posted ? session.send(posted.message) : session.answerApprovals(posted.reply)));
  }
  const session = new Session(options, caller, readId(decodeSegment(id), "The chat's ID"));
  if (action === 'messages') return Response.json(await session.history(), { headers });
  if (action === 'stop') await session.stop();
  const running = action === 'stream' && (await session.resume());
  return running ? reply(running) : new Response(null, { status: 204, headers });
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new HttpError(400, "The chat's ID in the address is not percent-encoded UTF-8.");
  }
}
