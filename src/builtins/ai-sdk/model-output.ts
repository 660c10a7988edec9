import { isObject } from '../../core/json.js';
import type { ToolContext } from '../../define/tools/tool.js';

/** What an AI SDK tool's `toModelOutput` returned, as a result. */
export async function fromModelOutput(output: unknown, context: ToolContext): Promise<unknown> {
  if (!isObject(output)) return output;
  if (output.type === 'text' || output.type === 'json') return output.value;
  if (output.type !== 'content' || !Array.isArray(output.value)) return output;
  const parts: Record<string, unknown>[] = output.value;
  if (parts.every(({ type }) => type === 'text')) return parts.map(({ text }) => text).join('\n');
  return Promise.all(parts.map((part) => withoutBinary(part, context)));
}

/** An image that can't be saved must not fail a call that has had its effect. */
async function withoutBinary({ data, ...part }: Record<string, unknown>, context: ToolContext): Promise<unknown> {
  if (typeof data !== 'string') return part;
  const mediaType = String(part.mediaType);
  const image =
    mediaType.startsWith('image/') && (await context.saveImage?.({ data, mediaType }).catch(() => undefined));
  return image || { ...part, omitted: `${Buffer.byteLength(data, 'base64')} bytes of binary data` };
}
