import { YnuoError } from '../../../core/errors.js';

/** Postgres's own settings, in milliseconds. Parameters of the same names in the URL override them. */
const defaultTimeouts = {
  statement_timeout: 30_000,
  // A frozen worker must not keep a task's lock.
  idle_in_transaction_session_timeout: 10_000,
};
const timeoutNames = [...Object.keys(defaultTimeouts), 'lock_timeout'];

export interface DatabaseAddress {
  /** The URL without `timeouts`, which pg would send as it connects, and PgBouncer would refuse. */
  connectionString: string;
  /** Host, port and database, without user or password. */
  name: string;
  /** Milliseconds. */
  connectTimeout?: number;
  timeouts: Record<string, number>;
}

function refuse(problem: string): YnuoError {
  // Nothing of the text is quoted, because in a malformed URL any part may be the password.
  return new YnuoError(
    'bad_setting',
    `YNUO_DATABASE_URL (or databaseUrl) ${problem}. Write postgres://user:password@host:5432/database, with any @ / ? # or % of the password percent-encoded.`,
  );
}

export function readDatabaseUrl(text: string): DatabaseAddress {
  if (!/^postgres(ql)?:\/\//i.test(text)) throw refuse('does not begin with postgres://');
  // A URL for a socket has a user and no host.
  const whole = text.replace('@/', '@localhost/');
  if (!URL.canParse(whole)) throw refuse('is not a valid URL');
  const { host, pathname, search, searchParams } = new URL(whole);
  if (text.includes('#') || (pathname + search).includes('@')) throw refuse('has a # or @ out of place');
  const seconds = Number(searchParams.get('connect_timeout'));
  return {
    connectionString: text.replace(new RegExp(`(?<=[?&])(?:${timeoutNames.join('|')})=[^&]*&?`, 'g'), ''),
    name: `${searchParams.get('host') ?? host}${pathname}`,
    connectTimeout: seconds > 0 ? seconds * 1_000 : undefined,
    timeouts: { ...defaultTimeouts, ...timeoutsIn(searchParams) },
  };
}

function timeoutsIn(parameters: URLSearchParams): Record<string, number> {
  const given = [...parameters].filter(([name, value]) => timeoutNames.includes(name) && value !== '');
  const [wrong] = given.find(([, value]) => !/^\d{1,9}$/.test(value)) ?? [];
  if (wrong) throw new YnuoError('bad_setting', `Give ${wrong} in YNUO_DATABASE_URL as a number of milliseconds.`);
  return Object.fromEntries(given.map(([name, value]) => [name, Number(value)]));
}
