import { YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';

export type Fields = Record<string, unknown>;

export function malformed(problem: string): YnuoError {
  return new YnuoError('invalid_command', problem);
}

export function optionalText(fields: Fields, key: string): string | undefined {
  const value = fields[key] ?? undefined;
  if (value !== undefined && typeof value !== 'string') throw malformed(`"${key}" must be text.`);
  return value?.trim() ? clip(value, 4_000) : undefined;
}
