import { z } from 'zod';
import * as is from '../options.js';
import { minSecretLength } from './spans.js';

export const personalKinds = ['email', 'phone', 'card'] as const;
export type PersonalKind = (typeof personalKinds)[number];

/** What to mask besides credentials, which always are. */
export interface RedactionOptions {
  /** E-mail addresses, phone numbers and card numbers: all, or those listed. Default: none. */
  personal?: boolean | PersonalKind[];
  /** Each match is masked. */
  patterns?: RegExp[];
  /** Exact values, of at least six characters. */
  secrets?: string[];
}

const secret = z
  .string()
  .min(minSecretLength)
  .describe(
    `a text of at least ${minSecretLength} characters. If it comes from an environment variable, check that it is set`,
  );

const redactionOptions = is.options({
  personal: is.flag
    .or(z.array(z.enum(personalKinds)))
    .describe(`true, false, or a list of ${personalKinds.join(', ')}`),
  patterns: z.array(z.instanceof(RegExp).describe('a regular expression, such as /EMP-\\d{6}/')),
  secrets: z.array(secret),
});

const schema = is.options({ redact: redactionOptions.describe('an object, such as { personal: true }') });

/** The messages never quote a value, which may be a secret. */
export function checkRedactionOptions(redact: unknown): void {
  is.refuseAny('invalid_agent', 'The agent', is.problemsOf(schema, { redact }, { hideValues: true }));
}
