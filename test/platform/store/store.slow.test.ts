import { describe } from 'vitest';
import { hasPostgres, usePostgres } from '../../support/postgres.js';
import { testStore } from './store.suite.js';

const postgres = usePostgres();

describe.skipIf(!hasPostgres)('in Postgres', () => testStore(postgres.createDatabase));
