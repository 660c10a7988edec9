import { describe } from 'vitest';
import { hasPostgres, usePostgres } from '../support/postgres.js';
import { testRecordedStores } from './stores.suite.js';

const postgres = usePostgres();

describe.skipIf(!hasPostgres)('in Postgres', () => testRecordedStores('.sql', postgres.createDatabase));
