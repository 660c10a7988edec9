import { ApplicationFailure } from '@temporalio/workflow';
import type { ServedActivity } from '../core/contracts/activities.js';
import { type InputOf, type ResultOf, reasonOf, runActivity } from './activities.js';

/** Answers one question about the store for a client, which has none. A query can't, since it can't run an activity. */
export async function ynuoServe<Name extends ServedActivity>(
  name: Name,
  input: InputOf<Name>,
): Promise<ResultOf<Name>> {
  try {
    return await runActivity(name, input, name === 'followLogs' ? { heartbeatTimeout: followerLiveness(input) } : {});
  } catch (error) {
    const { code, message } = reasonOf(error);
    throw ApplicationFailure.nonRetryable(message, code);
  }
}

/** A follower's read only waits, so it needs fewer heartbeats than a call. */
function followerLiveness(input: object): number {
  return Math.max((input as InputOf<'followLogs'>).liveness ?? 0, 8_000);
}
