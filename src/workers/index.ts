export type { Activities } from '../activities/index.js';
export { createActivities } from './create-activities.js';
export type { YnuoWorker } from './create-worker.js';
export { type CreateWorkerOptions, createWorker } from './create-worker.js';
export type { ActivitiesOptions } from './runtime.js';
