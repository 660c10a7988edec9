import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../support/postgres.js';
import { dryRunTests } from './dry-run.suite.js';
import { replayTests } from './replay.suite.js';

describe.skipIf(!hasPgBouncer)('on Postgres, through PgBouncer', () => {
  const { createDatabase } = usePostgres({ pooled: true });
  const serving = async () => ({ databaseUrl: await createDatabase() });
  dryRunTests(serving);
  replayTests(serving);
});
