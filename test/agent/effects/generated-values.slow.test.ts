import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../../support/postgres.js';
import { testGeneratedValues } from './generated-values.suite.js';

const postgres = usePostgres({ pooled: true });

describe.skipIf(!hasPgBouncer)('in Postgres, through PgBouncer', () =>
  testGeneratedValues(async () => ({ databaseUrl: await postgres.createDatabase() })),
);
