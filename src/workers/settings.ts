import { isIP } from 'node:net';
import type { LogLevel } from '@temporalio/worker';
import { isDuration, toMilliseconds } from '../core/durations.js';
import { YnuoError } from '../core/errors.js';
import type { Duration } from '../core/plans/plan.js';
import { quote } from '../core/suggest.js';
import { setting } from '../server/settings.js';

export interface ListenAddress {
  host: string;
  port: number;
  /** As `host:port`. */
  text: string;
  /** The option or variable that gave it. */
  source: string;
}

const levels: LogLevel[] = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR'];
const maxDrainTimeout = 86_400_000;

function badSetting(source: string, value: unknown, remedy: string): YnuoError {
  return new YnuoError('bad_setting', `${source} is ${quote(String(value))}. ${remedy}`);
}

export function logLevel(): LogLevel | undefined {
  const text = setting('YNUO_LOG_LEVEL');
  const level = levels.find((name) => name === text?.toUpperCase().replace('WARNING', 'WARN'));
  if (text && !level) throw badSetting('YNUO_LOG_LEVEL', text, 'Set it to trace, debug, info, warn or error.');
  return level;
}

/** In milliseconds. */
export function drainTimeout(option: Duration | undefined, fallback: Duration): number {
  const given = option ?? setting('YNUO_DRAIN_TIMEOUT') ?? fallback;
  const duration = given === '0' ? 0 : given;
  if (isDuration(duration) && toMilliseconds(duration) <= maxDrainTimeout) return toMilliseconds(duration);
  const source = option === undefined ? 'YNUO_DRAIN_TIMEOUT' : 'drainTimeout';
  throw badSetting(source, given, 'Give a duration of at most a day with its unit, such as 30s or 5m.');
}

export function listenAddress(name: 'health' | 'metrics', option?: string | false): ListenAddress | undefined {
  const source = option === undefined ? `YNUO_${name.toUpperCase()}_ADDRESS` : `${name}Address`;
  const given = option ?? setting(source);
  return given ? parseListenAddress(source, given) : undefined;
}

/** Reads `host:port`, or a port alone, which stands for loopback. With `anyPort`, 0 stands for a free one. */
export function parseListenAddress(source: string, given: string, { anyPort = false } = {}): ListenAddress {
  const [, bracketed, bare, digits] = /^(?:(?:\[(.+)\]|([^:]*)):)?(\d{1,5})$/.exec(given) ?? [];
  const host = bracketed ?? (!bare || bare === 'localhost' ? '127.0.0.1' : bare);
  const port = Number(digits);
  if (!isIP(host) || !(port >= (anyPort ? 0 : 1) && port <= 65_535)) {
    throw badSetting(source, given, 'Give a port, or an IP address and a port, such as 9464 or 0.0.0.0:9464.');
  }
  return { host, port, source, text: `${isIP(host) === 6 ? `[${host}]` : host}:${port}` };
}

export function cannotListen({ text, source }: ListenAddress, cause: string): YnuoError {
  return new YnuoError(
    'bad_setting',
    `Cannot listen on ${text} (${cause}). Give ${source} a free port on an address of this machine.`,
  );
}
