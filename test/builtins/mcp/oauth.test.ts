import { auth, ClientCredentialsProvider } from '@modelcontextprotocol/client';
import { expect, test } from 'vitest';
import { mcpTools } from '../../../src/builtins/mcp/mcp-tools.js';
import { connect, outcomeOf } from './direct.js';
import { guardedServer } from './servers.js';

function interactiveProvider(issuer) {
  const saved = { links: [] };
  return {
    saved,
    redirectUrl: 'http://127.0.0.1/callback',
    clientMetadata: { redirect_uris: ['http://127.0.0.1/callback'] },
    clientInformation: () => ({ client_id: 'ynuo', issuer }),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void Object.assign(saved, { tokens }),
    redirectToAuthorization: (link) => void saved.links.push(link),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void Object.assign(saved, { verifier }),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(saved, { discovery }),
  };
}

test('client credentials get a token and renew it, and no credential leaks', async () => {
  const { state, notes, options, issuer } = await guardedServer();
  const authProvider = new ClientCredentialsProvider({
    clientId: 'ynuo',
    clientSecret: 'hunter2-hunter2',
    expectedIssuer: issuer,
  });
  const { call } = await connect({ ...options, authProvider, headers: { 'x-api-key': 'for-the-server' } });
  expect((await call({ echo: 'access-1' })).args).toEqual({ echo: '[hidden]' });
  state.valid = undefined;
  expect(await outcomeOf(call())).toBe('done');
  expect(state.grants).toEqual(['client_credentials', 'client_credentials']);
  expect(state.headers).not.toContain('x-api-key');

  Object.assign(state, { valid: undefined, refusal: 'Not with hunter2-hunter2' });
  await expect(call()).rejects.toThrow('Not with [hidden]');
  expect(await outcomeOf(call())).toBe('retryable');
  expect(notes).toHaveLength(2);
});

test('a person is asked once to sign in, and calls that are refused together spend one refresh token', async () => {
  const { state, options, issuer } = await guardedServer();
  const authProvider = interactiveProvider(issuer);
  const source = mcpTools({ ...options, authProvider });
  for (let tries = 0; tries < 2; tries++) {
    await expect(source.load()).rejects.toMatchObject({
      code: 'mcp_unavailable',
      message: expect.stringContaining('must sign in'),
    });
    await source.close();
  }
  expect(authProvider.saved.links).toHaveLength(1);

  await auth(authProvider, { serverUrl: options.url, authorizationCode: 'from-the-callback' });
  const [tool] = await source.load();
  state.valid = undefined;
  const call = () => outcomeOf(tool.run({}, { requestId: 'r', signal: new AbortController().signal }));
  expect(await Promise.all([call(), call(), call()])).toEqual(['done', 'done', 'done']);
  expect(state.grants).toEqual(['authorization_code', 'refresh_token']);
  await source.close();
});

test('a token function is asked for each request, and a token that stays refused is a permanent failure', async () => {
  const { state, options } = await guardedServer();
  let token = 'first-token';
  state.valid = token;
  const { call } = await connect({ ...options, authProvider: { token: async () => token } });
  state.valid = 'second-token';
  expect(await outcomeOf(call())).toBe('permanent');
  token = state.valid;
  expect(await outcomeOf(call())).toBe('done');
});

test.each([
  [{ url: 'http://127.0.0.1/', authProvider: {} }, 'OAuthClientProvider'],
  [{ url: 'http://127.0.0.1/', authProvider: { token() {} }, headers: { Authorization: 'x' } }, 'not both'],
  [{ command: 'x', authProvider: { token() {} } }, 'authProvider'],
])('a provider that would not be used is refused: %j', (options, named) => {
  expect(() => mcpTools({ name: 'a', ...options })).toThrow(named);
});
