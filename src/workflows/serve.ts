import { ApplicationFailure, scheduleActivity } from '@temporalio/workflow';
import { activityType, type ServedActivity, type TaskActivities } from '../core/contracts/activities.js';
import { activityDefaults, reasonOf } from './activities.js';

type InputOf<Name extends ServedActivity> = Parameters<TaskActivities[Name]>[0];

/** Beyond the time for which a follower's read may wait. */
const timeToReply = 10_000;

/** Answers one question about the store for a client that has none. A query can't, since it can't run an activity. */
export async function ynuoServe<Name extends ServedActivity>(name: Name, input: InputOf<Name>): Promise<unknown> {
  // A follower's read sends no heartbeats, which would be billed. The follower itself notices one that is lost.
  const waitFor =
    name === 'followLogs' || name === 'awaitChange' ? (input as InputOf<'followLogs'>).waitFor : undefined;
  const options =
    waitFor === undefined ? {} : { heartbeatTimeout: undefined, startToCloseTimeout: waitFor + timeToReply };
  try {
    return await scheduleActivity(activityType(name), [input], { ...activityDefaults, ...options });
  } catch (error) {
    const { code, message } = reasonOf(error);
    throw ApplicationFailure.nonRetryable(message, code);
  }
}
