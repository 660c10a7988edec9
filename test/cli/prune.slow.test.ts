import { describe } from 'vitest';
import { hasPostgres, usePostgres } from '../support/postgres.js';
import { testPrune } from './prune.suite.js';

const postgres = usePostgres();

describe.skipIf(!hasPostgres)('in Postgres', () => testPrune(postgres.createDatabase));
