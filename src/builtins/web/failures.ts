import { ToolError } from '../../core/errors.js';
import { permanentError } from '../../platform/web/address.js';

export function needsLogin(url: URL, sign: string): ToolError {
  return permanentError(`${url} is not public (${sign}). Give the address of a page that needs no login.`);
}

/** The one failure after which looking for the page elsewhere makes sense. */
export class PageGone extends ToolError {
  constructor(
    readonly url: URL,
    sign: string,
    /** The site's error page, which often carries its navigation. */
    readonly html: string,
  ) {
    super(`There is no page at ${url} (${sign}).`, { retryable: false });
  }
}
