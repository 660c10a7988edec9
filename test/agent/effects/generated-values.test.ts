import { testGeneratedValues } from './generated-values.suite.js';

testGeneratedValues(() => ({}));
