import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterEach, expect, test, vi } from 'vitest';
import { locateServer } from '../../src/server/locate.js';
import { connectionSettings } from '../../src/server/settings.js';

afterEach(() => void vi.unstubAllEnvs());

test('an address where no Temporal answers gives one message that names it', async () => {
  const other = createServer((socket) => socket.resume().end('HTTP/1.1 400 Bad Request\r\n\r\n')).listen(
    0,
    '127.0.0.1',
  );
  await once(other, 'listening');
  const address = `127.0.0.1:${other.address().port}`;
  await expect(locateServer({ address, start: true })).rejects.toMatchObject({
    code: 'server_unreachable',
    message: expect.stringContaining(address),
  });
  other.close();
});

test('an API key turns TLS on, unless TEMPORAL_TLS says otherwise', () => {
  expect(connectionSettings('host:7233', 'shop').tls).toBe(false);
  vi.stubEnv('TEMPORAL_API_KEY', 'key');
  vi.stubEnv('TEMPORAL_GRPC_META_X_TEAM', 'blue');
  expect(connectionSettings('host:7233', 'shop')).toMatchObject({
    apiKey: 'key',
    tls: {},
    metadata: { 'temporal-namespace': 'shop', 'x-team': 'blue' },
  });
  vi.stubEnv('TEMPORAL_TLS', 'false');
  expect(connectionSettings('host:7233', 'shop').tls).toBe(false);
});

test('a client certificate needs its key, and a file that can be read', () => {
  vi.stubEnv('TEMPORAL_TLS_CLIENT_CERT_DATA', 'certificate');
  expect(() => connectionSettings('host:7233', 'shop')).toThrow(/go together/);
  vi.stubEnv('TEMPORAL_TLS_CLIENT_KEY_PATH', 'no-such.key');
  expect(() => connectionSettings('host:7233', 'shop')).toThrow(/TEMPORAL_TLS_CLIENT_KEY_PATH/);
  vi.stubEnv('TEMPORAL_TLS_CLIENT_KEY_PATH', 'LICENSE');
  expect(String(connectionSettings('host:7233', 'shop').tls.clientCertPair.crt)).toBe('certificate');
});
