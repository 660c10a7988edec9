import { describe } from 'vitest';
import { hasPgBouncer, usePostgres } from '../support/postgres.js';
import { testAudit } from './audit.suite.js';

const postgres = usePostgres({ pooled: true });

describe.skipIf(!hasPgBouncer)('in Postgres, through PgBouncer', () => testAudit(postgres.createDatabase));
