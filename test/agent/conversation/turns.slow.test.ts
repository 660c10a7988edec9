import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../../support/postgres.js';
import { testTurns } from './turns.suite.js';

const postgres = usePostgres({ pooled: true });

describe.skipIf(!hasPgBouncer)('in Postgres, through PgBouncer', () => testTurns(postgres.createDatabase));
