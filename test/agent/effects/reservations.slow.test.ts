import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../../support/postgres.js';
import { reservationTests } from './reservations.suite.js';

describe.skipIf(!hasPgBouncer)('on Postgres, through PgBouncer', () => {
  reservationTests(usePostgres({ pooled: true }).createDatabase);
});
