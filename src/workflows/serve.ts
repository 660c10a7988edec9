import { ApplicationFailure, scheduleActivity } from '@temporalio/workflow';
import { activityType, type ServedActivity, type TaskActivities } from '../core/contracts/activities.js';
import { activityDefaults, reasonOf } from './activities.js';

type InputOf<Name extends ServedActivity> = Parameters<TaskActivities[Name]>[0];

/** Answers one question about the store for a client, which has none. A query can't, since it can't run an activity. */
export async function ynuoServe<Name extends ServedActivity>(name: Name, input: InputOf<Name>): Promise<unknown> {
  const options = name === 'followLogs' ? { heartbeatTimeout: followerLiveness(input) } : {};
  try {
    return await scheduleActivity(activityType(name), [input], { ...activityDefaults, ...options });
  } catch (error) {
    const { code, message } = reasonOf(error);
    throw ApplicationFailure.nonRetryable(message, code);
  }
}

/** A follower's read only waits, so it needs fewer heartbeats than a call. */
function followerLiveness(input: object): number {
  return Math.max((input as InputOf<'followLogs'>).liveness ?? 0, 8_000);
}
