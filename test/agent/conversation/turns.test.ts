import { testTurns } from './turns.suite.js';

testTurns();
