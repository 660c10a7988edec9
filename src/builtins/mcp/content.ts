// A tool's result is JSON that a model may read, so binary content becomes a stub that says what it was.

import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { asText, canonicalJson, isObject } from '../../core/json.js';
import { parseExactJson } from '../../core/numerals.js';
import type { ToolContext } from '../../define/tools/tool.js';
import type { JsonSchema } from '../../platform/schemas/schema.js';

/** Where structured content gets the blocks that say more than it does. */
const blocksKey = '_content';

/** Gives each image the `id` by which the model is shown it. One that can't be saved must not fail the call. */
export async function withSavedImages(result: CallToolResult, context: ToolContext): Promise<CallToolResult> {
  const save = async (block: ContentBlock): Promise<ContentBlock & { id?: string }> => {
    if (block.type !== 'image') return block;
    try {
      return { ...block, id: (await context.saveImage?.({ data: block.data, mediaType: block.mimeType }))?.id };
    } catch {
      return block;
    }
  };
  return { ...result, content: await Promise.all(result.content.map(save)) };
}

export function resultOf({ content, structuredContent }: CallToolResult): unknown {
  if (structuredContent === undefined) {
    return content.every(({ type }) => type === 'text')
      ? content.map(blockText).join('\n')
      : content.map(withoutBinary);
  }
  // Since 2026 it may be any JSON, and only an object has room for the blocks.
  if (!isObject(structuredContent)) return structuredContent;
  const further = content.filter((block) => block.type !== 'text' || !repeats(block.text, structuredContent));
  // First, so that a caption is not what gets cut from a long result.
  return further.length > 0 ? { [blocksKey]: further.map(withoutBinary), ...structuredContent } : structuredContent;
}

export function errorTextOf({ content, structuredContent }: CallToolResult): string {
  const texts = content.map(blockText).filter(Boolean);
  const isNew = structuredContent !== undefined && !texts.some((text) => isJsonOf(text, structuredContent));
  if (isNew) texts.push(JSON.stringify(structuredContent));
  return texts.join('\n') || 'The tool failed and gave no reason.';
}

/** A server's output schema, with room for the blocks where it would refuse them. */
export function allowingBlocks(schema: JsonSchema | undefined): JsonSchema | undefined {
  if (!schema || (schema.additionalProperties ?? schema.unevaluatedProperties ?? true) === true) return schema;
  return { ...schema, patternProperties: { ...Object(schema.patternProperties), [`^${blocksKey}$`]: {} } };
}

/** Servers repeat structured content as text for older clients: all of it as JSON, or its one field. */
function repeats(text: string, structured: Record<string, unknown>): boolean {
  const fields = Object.values(structured);
  return text.trim() === '' || fields.includes(text) || [structured, ...fields].some((value) => isJsonOf(text, value));
}

function isJsonOf(text: string, value: unknown): boolean {
  const parsed = parseExactJson(text);
  return parsed !== undefined && canonicalJson(parsed) === canonicalJson(value);
}

function blockText(block: ContentBlock): string {
  return block.type === 'text' ? block.text : asText(withoutBinary(block));
}

function withoutBinary(block: ContentBlock): unknown {
  const omitted = (base64: string): string => `${Buffer.byteLength(base64, 'base64')} bytes of binary data`;
  if (block.type === 'image' || block.type === 'audio') {
    const { data, ...rest } = block;
    return { ...rest, omitted: omitted(data) };
  }
  if (block.type !== 'resource' || !('blob' in block.resource)) return block;
  const { blob, ...rest } = block.resource;
  const text = /^text\//.test(rest.mimeType ?? '') && Buffer.from(blob, 'base64').toString();
  return { ...block, resource: { ...rest, ...(text ? { text } : { omitted: omitted(blob) }) } };
}
