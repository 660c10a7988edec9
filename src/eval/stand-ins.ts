// A schema would refuse `[EMAIL_1]`, so a case names a made-up value that takes each placeholder's place in a run.
import { isObject } from '../core/json.js';
import { placeholdersIn, restoreWith } from '../platform/redaction/restore.js';
import type { Masked } from '../platform/redaction/vault.js';

export function makeStandIns(value: unknown, masked: ReadonlyMap<string, Masked>): Record<string, string | number> {
  const used = placeholdersIn(value).flatMap((placeholder) => masked.get(placeholder) ?? []);
  return Object.fromEntries(used.map((entry) => [entry.placeholder, makeUp(entry)]));
}

export function applyStandIns({ standIns, ...rest }: Record<string, unknown>): Record<string, unknown> {
  if (!isObject(standIns)) return { standIns, ...rest };
  const replaced = restoreWith(rest, ({ placeholder }) => {
    const value = standIns[placeholder];
    return value === undefined ? undefined : { value: String(value), isNumber: typeof value === 'number' };
  });
  return { standIns, ...replaced };
}

/** Of the same kind, so that it is masked again, and with nothing of the real value. */
function makeUp({ placeholder, kind, value, isNumber, ...masked }: Masked): string | number {
  if (masked.class === 'literal') return value;
  const serial = Number(placeholder.replace(/\D/g, ''));
  if (kind === 'EMAIL') return `person${serial}@example.com`;
  if (kind === 'SECRET' && !isNumber) return `masked-${serial}-value`;
  const digits =
    kind === 'CARD' ? withCheckDigit(String(400_000_000_000_000 + serial)) : String(12_025_550_100 + serial);
  return isNumber ? Number(digits) : `${kind === 'PHONE' ? '+' : ''}${digits}`;
}

/** By Luhn's rule, for an odd number of digits. */
function withCheckDigit(digits: string): string {
  const doubled = [...digits].map((digit, at) => Number(digit) * (at % 2 === 0 ? 2 : 1));
  const sum = doubled.reduce((total, value) => total + (value > 9 ? value - 9 : value), 0);
  return `${digits}${(10 - (sum % 10)) % 10}`;
}
