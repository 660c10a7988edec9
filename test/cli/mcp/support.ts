import { readFileSync } from 'node:fs';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdioTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttpTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { onTestFinished } from 'vitest';
import { createProject, main } from '../project.js';

export const served = ['--config', 'served.config.ts'];

export function servedProject() {
  const project = createProject();
  project.write('served.config.ts', readFileSync(new URL('served.config.ts', import.meta.url), 'utf8'));
  return project;
}

/** Connects an official client: `sdk 1`, or version 2 on the protocol of `2025` or `2026`. */
export async function connect(kind, { url, token, args, onForm, extensions }) {
  const isOld = kind === 'sdk 1';
  const info = { name: 'test', version: '1' };
  const capabilities = onForm ? { elicitation: {} } : {};
  const versionNegotiation = kind === '2026' ? { mode: { pin: '2026-07-28' } } : undefined;
  const client = isOld
    ? new OldClient(info, { capabilities })
    : new Client(info, { capabilities, extensions, versionNegotiation });
  if (onForm)
    client.setRequestHandler(isOld ? ElicitRequestSchema : 'elicitation/create', ({ params }) => onForm(params));
  const transport = url
    ? new (isOld ? OldHttpTransport : StreamableHTTPClientTransport)(new URL(url), {
        requestInit: { headers: { authorization: `Bearer ${token}` } },
      })
    : new (isOld ? OldStdioTransport : StdioClientTransport)({
        command: process.execPath,
        args: [main, 'mcp', ...args],
        stderr: 'pipe',
      });
  const seen = { stderr: '', errors: [] };
  transport.stderr?.on('data', (text) => {
    seen.stderr += text;
  });
  client.onerror = (error) => seen.errors.push(error);
  await client.connect(transport);
  onTestFinished(() => client.close());

  /** The structured result, with `isError` where that is set. */
  async function call(name, args = {}, { _meta, ...options } = {}) {
    const params = { name, arguments: args, _meta };
    const result = await (isOld ? client.callTool(params, undefined, options) : client.callTool(params, options));
    return { ...result.structuredContent, ...(result.isError && { isError: true }) };
  }
  return { client, transport, call, seen };
}

export const answering = ({ message }) => ({
  action: 'accept',
  content: { answer: message === 'Which city?' ? 'Berlin' : 'Unter den Linden' },
});
