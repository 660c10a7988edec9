import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';

export const personalKinds = ['email', 'phone', 'card'] as const;
export type PersonalKind = (typeof personalKinds)[number];

/** A shorter value occurs in ordinary text by chance, so it is masked only where its context identifies it. */
export const minSecretLength = 6;

/** What to mask besides credentials, which always are. */
export interface RedactionOptions {
  /** E-mail addresses, phone numbers and card numbers: all, or those listed. Default: none. */
  personal?: boolean | PersonalKind[];
  /** Each match is masked. */
  patterns?: RegExp[];
  /** Exact values, of at least six characters. */
  secrets?: string[];
}

function refuse(problem: string): never {
  throw new YnuoError('invalid_agent', `The option ${problem}`);
}

function isListOf(value: unknown, fits: (item: unknown) => boolean): boolean {
  return Array.isArray(value) && value.every(fits);
}

/** The messages never quote a value, which may be a secret. */
export function checkRedactionOptions(options: unknown): void {
  if (options === undefined) return;
  if (!isObject(options)) refuse('"redact" must be an object, such as { personal: true }.');
  const { personal = false, patterns = [], secrets = [], ...others } = options;
  const [other] = Object.keys(others);
  if (other !== undefined) refuse(`"redact.${other}" is unknown. Use personal, patterns or secrets.`);
  if (typeof personal !== 'boolean' && !isListOf(personal, (kind) => personalKinds.includes(kind as PersonalKind))) {
    refuse(`"redact.personal" must be true, false, or a list of ${personalKinds.join(', ')}.`);
  }
  if (!isListOf(patterns, (pattern) => pattern instanceof RegExp)) {
    refuse('"redact.patterns" must be a list of regular expressions, such as [/EMP-\\d{6}/].');
  }
  if (!isListOf(secrets, (secret) => typeof secret === 'string' && secret.length >= minSecretLength)) {
    refuse(
      `"redact.secrets" must be a list of strings of at least ${minSecretLength} characters. ` +
        'If one comes from an environment variable, check that it is set.',
    );
  }
}
