import { activityInfo } from '@temporalio/activity';
import { megabytes } from '../../core/attachments.js';
import { isToolError, YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';
import { essenceOf, kindOf } from '../../platform/media-types.js';
import { permanentError, privatePolicy, webAddress } from '../../platform/web/address.js';
import { type Access, get, maxRedirects, readBody, statusFailure } from '../../platform/web/request.js';
import { RetryLater } from '../../runtime/retries.js';
import type { TaskContext } from '../../runtime/task-context.js';

const timeout = 60_000;
const maxAttempts = 3;

export async function fetchAttachment(task: TaskContext, url: string, mediaType: string): Promise<Buffer> {
  const mayBePrivate = privatePolicy(task.agent.definition.attachments?.allowPrivate);
  try {
    return await follow(webAddress(url), mediaType, { mayBePrivate, signal: AbortSignal.timeout(timeout) });
  } catch (error) {
    if (!isToolError(error)) throw error;
    // The query of a signed link is a credential.
    const message = `An attachment could not be fetched. ${error.message.replace(/(https?:\/\/[^\s?]*)\?\S*/g, '$1')}`;
    if (error.retryable && activityInfo().attempt < maxAttempts) throw new RetryLater(message, 1_000);
    throw new YnuoError('attachment_unavailable', message);
  }
}

async function follow(start: URL, mediaType: string, access: Access): Promise<Buffer> {
  let url = start;
  for (let redirects = 0; redirects <= maxRedirects; redirects += 1) {
    const reply = await get(url, access, '*/*', async (response) => {
      const { statusCode = 0, headers } = response;
      if (statusCode >= 300) throw statusFailure(url, statusCode, headers['retry-after']);
      if (essenceOf(headers['content-type'] ?? '') === 'text/html' && kindOf(mediaType) !== 'text')
        throw permanentError(`${url} is a web page, not ${mediaType}. Give the address of the file itself.`);
      const bytes = await readBody(url, response, ceilings.attachmentBytes);
      if (!bytes)
        throw permanentError(`${url} is larger than ${megabytes(ceilings.attachmentBytes)}. Send a smaller file.`);
      if (bytes.length === 0) throw permanentError(`${url} is empty. Check the address.`);
      return { bytes };
    });
    if ('bytes' in reply) return reply.bytes;
    url = webAddress(reply.location, url);
  }
  throw permanentError(`${start} redirects more than ${maxRedirects} times. Give the file's final address.`);
}
