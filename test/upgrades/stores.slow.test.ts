import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../support/postgres.js';
import { testRecordedStores } from './stores.suite.js';

const postgres = usePostgres({ pooled: true });

describe.skipIf(!hasPgBouncer)('in Postgres, through PgBouncer', () =>
  testRecordedStores('.sql', postgres.createDatabase),
);
