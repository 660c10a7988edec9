import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TLSConfig } from '@temporalio/client';
import { isDuration, toMilliseconds } from '../core/durations.js';
import { messageOf, YnuoError } from '../core/errors.js';
import type { Duration } from '../core/plans/plan.js';
import { quote } from '../core/suggest.js';

/** Fits both `Connection.connect` and `NativeConnection.connect`. */
export interface ConnectionSettings {
  address: string;
  apiKey?: string;
  tls?: TLSConfig | boolean;
  metadata?: Record<string, string>;
}

/** An environment variable. An empty one, as Compose and `.env` templates leave behind, counts as unset. */
export function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export const defaultHome = '.ynuo';

export function homeFolder(home?: string): string {
  return resolve(home ?? setting('YNUO_HOME') ?? defaultHome);
}

/** Creates the data folder. Git is told to ignore it, unless it holds the user's own files too. */
export function createHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true });
    if (readdirSync(home).every((name) => name.startsWith('ynuo.db'))) writeFileSync(join(home, '.gitignore'), '*\n');
  } catch (error) {
    throw new YnuoError('bad_home', `Cannot create the data folder ${home}: ${messageOf(error)}. Check YNUO_HOME.`);
  }
}

function pem(name: string): Buffer | undefined {
  const data = setting(`${name}_DATA`);
  const path = setting(`${name}_PATH`);
  if (data && path) throw new YnuoError('bad_setting', `Set ${name}_DATA or ${name}_PATH, not both.`);
  // A variable that must fit on one line holds its line breaks as \n.
  if (!path) return data ? Buffer.from(data.replace(/(?:\\r)?\\n/g, '\n')) : undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw new YnuoError('bad_setting', `Cannot read the file that ${name}_PATH names: ${messageOf(error)}.`);
  }
}

function tlsSettings(hasApiKey: boolean): TLSConfig | false {
  const wanted = setting('TEMPORAL_TLS')?.toLowerCase();
  if (wanted === 'false' || wanted === '0') return false;
  if (wanted && wanted !== 'true' && wanted !== '1') {
    throw new YnuoError('bad_setting', `TEMPORAL_TLS is "${wanted}". Set it to true or false.`);
  }
  const crt = pem('TEMPORAL_TLS_CLIENT_CERT');
  const key = pem('TEMPORAL_TLS_CLIENT_KEY');
  if (!crt !== !key) {
    throw new YnuoError(
      'bad_setting',
      'TEMPORAL_TLS_CLIENT_CERT_* and TEMPORAL_TLS_CLIENT_KEY_* go together. Set both.',
    );
  }
  const tls = {
    serverNameOverride: setting('TEMPORAL_TLS_SERVER_NAME'),
    serverRootCACertificate: pem('TEMPORAL_TLS_SERVER_CA_CERT'),
    clientCertPair: crt && key ? { crt, key } : undefined,
  };
  return wanted || hasApiKey || Object.values(tls).some(Boolean) ? tls : false;
}

/** Reads the variables that Temporal's CLI and SDKs read. */
export function connectionSettings(address: string, namespace: string): ConnectionSettings {
  const apiKey = setting('TEMPORAL_API_KEY');
  const prefix = 'TEMPORAL_GRPC_META_';
  const headers = Object.entries(process.env)
    .filter(([name, value]) => name.startsWith(prefix) && value)
    .map(([name, value]) => [name.slice(prefix.length).toLowerCase().replaceAll('_', '-'), value]);
  return {
    address,
    apiKey,
    tls: tlsSettings(apiKey !== undefined),
    // Temporal Cloud routes a request with an API key by this header.
    metadata: { ...(apiKey && { 'temporal-namespace': namespace }), ...Object.fromEntries(headers) },
  };
}

/** In milliseconds, or nothing for the default. */
export function livenessSetting(option?: Duration): number | undefined {
  const given = option ?? setting('YNUO_LIVENESS');
  if (given === undefined) return undefined;
  const liveness = isDuration(given) ? toMilliseconds(given) : 0;
  if (liveness >= 1_000 && liveness <= 3_600_000) return liveness;
  const source = option === undefined ? 'YNUO_LIVENESS' : 'liveness';
  throw new YnuoError(
    'bad_setting',
    `${source} is ${quote(String(given))}. Give a duration from 1s to 1h with its unit, such as 2s or 30s.`,
  );
}
