import { testPrune } from './prune.suite.js';

testPrune();
