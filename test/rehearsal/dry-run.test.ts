import { dryRunTests } from './dry-run.suite.js';

dryRunTests();
