import { isMoment, momentForms, periodOf } from '../../client/options/period.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';

export function readPeriod(options: { since?: string; until?: string }): { since?: number; until?: number } {
  for (const flag of ['since', 'until'] as const) {
    const value = options[flag];
    if (value !== undefined && !isMoment(value))
      throw new YnuoError('bad_usage', `--${flag} takes ${momentForms}, not ${quote(value)}.`);
  }
  return periodOf(options);
}
