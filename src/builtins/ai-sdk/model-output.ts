import { ToolError } from '../../core/errors.js';
import { asText, isObject } from '../../core/json.js';
import type { ToolContext } from '../../define/tools/tool.js';

const failureTypes = ['error-text', 'error-json', 'execution-denied'];

/** What an AI SDK tool's `toModelOutput` returned, as a result. Throws where it says that the call failed. */
export async function fromModelOutput(output: unknown, context: ToolContext): Promise<unknown> {
  if (!isObject(output)) return output;
  if (failureTypes.includes(String(output.type)))
    throw new ToolError(asText(output.value ?? output.reason ?? 'The tool refused the call.'), { retryable: false });
  if (output.type === 'text' || output.type === 'json') return output.value;
  if (output.type !== 'content' || !Array.isArray(output.value)) return output;
  const parts: Record<string, unknown>[] = output.value;
  if (parts.every(({ type }) => type === 'text')) return parts.map(({ text }) => text).join('\n');
  return Promise.all(parts.map((part) => withoutBinary(part, context)));
}

/** An image that can't be saved must not fail a call that has had its effect. */
async function withoutBinary(
  { data: given, ...part }: Record<string, unknown>,
  context: ToolContext,
): Promise<unknown> {
  // Version 7 tags a file's data as bytes, a text, an address or a provider's reference.
  const data = isObject(given) && given.type === 'data' ? given.data : given;
  const isBinary = typeof data === 'string' || data instanceof Uint8Array || data instanceof ArrayBuffer;
  if (!isBinary) return data === undefined ? part : { ...part, data };
  // It also takes a bare "image", whose kind the bytes then tell.
  const mediaType = String(part.mediaType).replace(/^image$/, 'image/*');
  const image =
    mediaType.startsWith('image/') && (await context.saveImage?.({ data, mediaType }).catch(() => undefined));
  return image || { ...part, omitted: `${Buffer.byteLength(data, 'base64')} bytes of binary data` };
}
