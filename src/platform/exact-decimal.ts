import { Decimal } from 'decimal.js';

/** Wide enough for the exact sum of the largest and the smallest number. */
export const Exact = Decimal.clone({ defaults: true, precision: 1_000 });
