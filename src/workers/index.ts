export { createActivities } from './create-activities.js';
export { type CreateWorkerOptions, createWorker, type YnuoWorker } from './create-worker.js';
