import { isTime, timeForms } from '../../core/durations.js';
import * as is from '../../core/fields.js';
import type { Limits } from '../../core/limits.js';

const limitFields: Record<keyof Limits, is.Rule> = {
  maxParallelTools: is.wholeNumber(1),
  maxIterations: is.wholeNumber(0),
  maxReactSteps: is.wholeNumber(1),
  reflectionThreshold: is.wholeNumber(1),
  reflectEvery: is.wholeNumber(1),
  contextWindowReserve: is.rule(
    'a share from 0 to below 1',
    (value) => typeof value === 'number' && value >= 0 && value < 1,
  ),
  maxParallelAgents: is.wholeNumber(1),
  maxDepth: is.wholeNumber(0),
  maxRevisions: is.wholeNumber(0),
  orderTimeout: is.duration,
  approvalTimeout: is.duration,
  maxTokens: is.wholeNumber(0),
  maxCost: is.rule('a number of at least 0', (value) => Number.isFinite(value) && Number(value) >= 0),
  deadline: is.either(is.duration, is.rule(timeForms, isTime)),
};

export function limitProblems(limits: Record<string, unknown>): string[] {
  return is.fieldProblems(limits, limitFields, 'limits.');
}
