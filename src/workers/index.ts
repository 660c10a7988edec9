export type { Activities } from '../activities/index.js';
export type { YnuoWorker } from './combine-workers.js';
export { createActivities } from './create-activities.js';
export { type CreateWorkerOptions, createWorker } from './create-worker.js';
export type { ActivitiesOptions } from './runtime.js';
