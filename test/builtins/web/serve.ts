import { createServer, type RequestListener } from 'node:http';
import type { Page } from '../../../src/builtins/web/page.js';
import { webCollect } from '../../../src/builtins/web/web-collect.js';
import type { Tool, ToolContext } from '../../../src/define/tools/tool.js';
import { listenOnLoopback } from '../../support/loopback.js';

export const html = { 'content-type': 'text/html; charset=utf-8' };

export function reply(status: number, headers = {}, body: string | Buffer = ''): RequestListener {
  return (_request, response) => response.writeHead(status, { ...html, ...headers }).end(body);
}

/** A loopback site for one test. The route `*` answers for every other path. */
export async function serve(routes: Record<string, string | RequestListener>) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url ?? '');
    const route = routes[request.url ?? ''] ?? routes['*'] ?? reply(404);
    (typeof route === 'string' ? reply(200, {}, route) : route)(request, response);
  });
  const { origin, port } = await listenOnLoopback(server);
  return { origin, port, requests };
}

export async function call(tool: Tool, args: object, signal = AbortSignal.timeout(60_000)) {
  return tool.run(tool.input.parse(args), { signal } as ToolContext);
}

export const collector = webCollect({ allowPrivate: true });
export const collect = (url: string): Promise<Page> => call(collector, { url });
export const find = (url: string): Promise<Page> => call(collector.fallback as Tool, { url });

export async function read(page: string): Promise<Page> {
  return collect((await serve({ '/': page })).origin);
}
