import { YnuoError } from '../../core/errors.js';

export interface DatabaseAddress {
  /** Host, port and database, without user or password. */
  name: string;
  /** Milliseconds. */
  connectTimeout?: number;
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
    name: `${searchParams.get('host') ?? host}${pathname}`,
    connectTimeout: seconds > 0 ? seconds * 1_000 : undefined,
  };
}
