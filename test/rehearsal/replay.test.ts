import { replayTests } from './replay.suite.js';

replayTests();
