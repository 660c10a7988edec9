import { describe } from 'vitest';
import { hasPostgres, usePostgres } from '../../support/postgres.js';
import { testGeneratedValues } from './generated-values.suite.js';

const postgres = usePostgres();

describe.skipIf(!hasPostgres)('in Postgres', () =>
  testGeneratedValues(async () => ({ databaseUrl: await postgres.createDatabase() })),
);
