import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../support/postgres.js';
import { gaugeTests } from './gauges.suite.js';

describe.skipIf(!hasPgBouncer)('on Postgres, through PgBouncer', () => {
  gaugeTests(usePostgres({ pooled: true }).createDatabase);
});
