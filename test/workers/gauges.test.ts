import { gaugeTests } from './gauges.suite.js';

gaugeTests();
