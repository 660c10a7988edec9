import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../../support/postgres.js';
import { testLedger } from './ledger.suite.js';

const postgres = usePostgres({ pooled: true });

describe.skipIf(!hasPgBouncer)('in Postgres, through PgBouncer', () => testLedger(postgres.createDatabase));
