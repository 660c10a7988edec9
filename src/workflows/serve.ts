import { ApplicationFailure } from '@temporalio/workflow';
import type { ServedActivity } from '../core/contracts/activities.js';
import { type InputOf, type ResultOf, reasonOf, runActivity } from './activities.js';

/** Answers one question about the store for a client, which has none. A query can't, since it can't run an activity. */
export async function ynuoServe<Name extends ServedActivity>(
  name: Name,
  input: InputOf<Name>,
): Promise<ResultOf<Name>> {
  try {
    return await runActivity(name, input, name === 'followLogs' ? { heartbeatTimeout: '6s' } : {});
  } catch (error) {
    const { code, message } = reasonOf(error);
    throw ApplicationFailure.nonRetryable(message, code);
  }
}
