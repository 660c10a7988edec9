import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { listenOnLoopback } from '../../support/loopback.js';
import { fixtureServer } from './fixture-server.mjs';
import { modernServer } from './modern-server.mjs';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const node = (...args) => ({ command: process.execPath, args });

export const official = (name, ...args) => ({
  name,
  ...node(pathOf(`../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args),
});

export const fixture = (settings = {}) => ({
  name: 'fixture',
  ...node(pathOf('./fixture-server.mjs'), JSON.stringify(settings)),
});

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ynuo-mcp-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function callLog() {
  const log = join(scratchFolder(), 'calls.log');
  return { log, lines: () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []) };
}

/** The fixture over Streamable HTTP. With `status` set, it answers that and quotes the caller's credentials. */
export async function httpFixture(settings = {}) {
  const state = { sessions: new Map(), status: undefined, authorization: undefined };
  const handle = async (request, response) => {
    response.setHeader('connection', 'close');
    state.authorization = request.headers.authorization;
    if (state.status) return response.writeHead(state.status).end(`Not for ${state.authorization}`);
    const id = request.headers['mcp-session-id'];
    if (id) return state.sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void state.sessions.set(made, transport),
      onsessionclosed: (ended) => void state.sessions.delete(ended),
    });
    await fixtureServer(settings).connect(transport);
    await transport.handleRequest(request, response);
  };
  const server = createServer(handle);
  const { port, stop } = await listenOnLoopback(server);
  const restart = () => once(server.listen(port, '127.0.0.1'), 'listening');
  return { state, handle, stop, restart, options: { name: 'remote', url: `http://127.0.0.1:${port}/mcp` } };
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export const modern = () => ({ name: 'modern', ...node(pathOf('./modern-server.mjs')) });

export function listen(handle) {
  return listenOnLoopback(
    createServer((request, response) => handle(request, response.setHeader('connection', 'close'))),
  );
}

/** A server for 2026-07-28 alone. `intercept` returns something where it has answered a request itself. */
export async function modernHttp(intercept = () => {}) {
  const notes = [];
  const handler = toNodeHandler(createMcpHandler(() => modernServer((note) => notes.push(note)), { legacy: 'reject' }));
  const { stop, origin } = await listen(
    (request, response) => intercept(request, response) ?? handler(request, response),
  );
  return { notes, handle: handler, stop, options: { name: 'modern', url: `${origin}/mcp` } };
}

/** An MCP server that takes only the latest token of its authorization server. A refresh token works once. */
export async function guardedServer() {
  const state = { issued: 0, valid: undefined, grants: [], headers: [] };
  const json = (response, body, status = 200) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  const { origin: issuer } = await listen(async (request, response) => {
    state.headers.push(...Object.keys(request.headers));
    if (request.url !== '/token') {
      const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` };
      return json(response, {
        issuer,
        ...endpoints,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      });
    }
    const form = new URLSearchParams(await text(request));
    state.grants.push(form.get('grant_type'));
    if (state.refusal) return json(response, { error: 'invalid_scope', error_description: state.refusal }, 400);
    if (form.has('refresh_token') && form.get('refresh_token') !== `refresh-${state.issued}`)
      return json(response, { error: 'invalid_grant' }, 400);
    state.valid = `access-${++state.issued}`;
    return json(response, {
      access_token: state.valid,
      token_type: 'Bearer',
      refresh_token: `refresh-${state.issued}`,
    });
  });
  const { options, notes } = await modernHttp((request, response) => {
    if (request.url.startsWith('/.well-known/'))
      return json(response, { resource: options.url, authorization_servers: [issuer] });
    if (request.headers.authorization !== `Bearer ${state.valid}`)
      return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
  });
  return { state, notes, options, issuer };
}
