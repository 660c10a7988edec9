import { moment, momentForms } from '../../client/usage.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';

export function checkPeriod(options: { since?: string; until?: string }): void {
  for (const flag of ['since', 'until'] as const) {
    const value = options[flag];
    if (value !== undefined && !moment.test(value))
      throw new YnuoError('bad_usage', `--${flag} takes ${momentForms}, not ${quote(value)}.`);
  }
}
