import type { AttachmentInput } from '../core/attachments.js';
import { asText, isObject, type JsonObject } from '../core/json.js';
import type { CallPattern, CaseAttachment } from './case-schema.js';

/** Objects may have further keys. A numeral equals its number, since YAML and models both blur the two. */
export function includes(actual: unknown, wanted: unknown): boolean {
  if (isObject(wanted)) {
    return isObject(actual) && Object.entries(wanted).every(([key, value]) => includes(actual[key], value));
  }
  if (!Array.isArray(wanted)) return asText(actual) === asText(wanted);
  return (
    Array.isArray(actual) && actual.length === wanted.length && wanted.every((value, at) => includes(actual[at], value))
  );
}

export function matchesCall(call: { tool: string; args?: unknown }, { tool, args }: CallPattern): boolean {
  return call.tool === tool && (args === undefined || includes(call.args, args));
}

/** The first of those that share most arguments with a call. */
export function mostAlike<T extends { args?: JsonObject }>(candidates: T[], actual: unknown): T | undefined {
  const shared = ({ args = {} }: T): number =>
    Object.entries(args).filter(([name, value]) => includes(actual, { [name]: value })).length;
  return candidates.reduce<T | undefined>(
    (best, next) => (best && shared(best) >= shared(next) ? best : next),
    undefined,
  );
}

export function toAttachmentInputs(attachments?: CaseAttachment[]): AttachmentInput[] | undefined {
  return attachments?.map(({ text, ...rest }) => (text === undefined ? rest : { ...rest, data: Buffer.from(text) }));
}

export function describeCall({ tool, args }: { tool: string; args?: unknown }): string {
  return args === undefined ? tool : `${tool} ${JSON.stringify(args)}`;
}
