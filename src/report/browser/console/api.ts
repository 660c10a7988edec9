import { type Commands, callParameter, consoleHeader, type Reads } from '../../console-api.js';

/** The handler's refusal, or with the status 0 a handler that could not be reached. */
export class CallError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The page's own address is kept, with its query, since the handler may be mounted anywhere. */
async function call(name: string, input: object, init: RequestInit): Promise<never> {
  const url = new URL(location.origin);
  Object.assign(url, { pathname: location.pathname, search: location.search });
  url.searchParams.set(callParameter, name);
  if (init.method === 'GET') url.searchParams.set('input', JSON.stringify(input));
  const headers = { [consoleHeader]: '1', 'content-type': 'application/json' };
  const response = await fetch(url, { ...init, headers, redirect: 'manual' }).catch(() => {
    const caveat = init.method === 'GET' ? '' : ' It may still have got the command, so look before you try again.';
    throw new CallError(0, `The console's server did not answer.${caveat}`);
  });
  if (response.ok) return response.json() as Promise<never>;
  if (response.type === 'opaqueredirect') throw new CallError(401, 'Reload the page to sign in again.');
  // A proxy's error page is not for reading as text.
  const isPlain = response.headers.get('content-type')?.startsWith('text/plain');
  throw new CallError(response.status, isPlain ? await response.text() : `The server answered ${response.status}.`);
}

export function read<Name extends keyof Reads>(
  name: Name,
  input: Parameters<Reads[Name]>[0],
  signal?: AbortSignal,
): Promise<ReturnType<Reads[Name]>> {
  return call(name, input, { method: 'GET', signal });
}

export function command<Name extends keyof Commands>(
  name: Name,
  input: Parameters<Commands[Name]>[0],
): Promise<ReturnType<Commands[Name]>> {
  return call(name, input, { method: 'POST', body: JSON.stringify(input) });
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export function newId(): string {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}
