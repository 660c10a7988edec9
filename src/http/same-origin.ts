import { consoleHeader } from '../report/console-api.js';
import { HttpError } from './http-error.js';

/**
 * Refuses a call that another site has made with the user's cookies. Such a site can send the header only after a CORS
 * preflight. Middleware around the console may grant one, so what the browser says of the sender is checked too.
 */
export function requireSameOrigin(request: Request): void {
  if (!request.headers.has(consoleHeader) || !isSameOrigin(request))
    throw new HttpError(403, "Only the console's own page can make this call.");
}

/** Another site may link to the page, which names the user and the agents, but its scripts may not fetch it. */
export function requireNavigation(request: Request): void {
  if (request.headers.has('origin') && !isSameOrigin(request))
    throw new HttpError(403, 'Open the console in a tab of its own.');
}

function isSameOrigin({ headers, url }: Request): boolean {
  const site = headers.get('sec-fetch-site');
  if (site !== null) return site === 'same-origin';
  // Browsers leave that header out on plain HTTP, except to localhost.
  const origin = headers.get('origin');
  if (origin === null) return true;
  return URL.canParse(origin) && new URL(origin).host === (headers.get('host') ?? new URL(url).host);
}
