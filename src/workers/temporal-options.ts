import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import type { WorkerOptions } from '@temporalio/worker';
import { YnuoError } from '../core/errors.js';
import { bundleThatEncodesFailures, failureConverterPath, workflowBundle, workflowsPath } from './bundle.js';

type Options = Partial<WorkerOptions>;

const tuning: Options = {
  // After a worker has died between two steps, another goes on only when this has passed.
  stickyQueueScheduleToStartTimeout: '1s',
  // Ynuo sends a heartbeat only when it has a reason, so none must be held back.
  maxHeartbeatThrottleInterval: '250ms',
};

// The sandbox's limit of 5 s counts the time in which a process was frozen, and Node crashes when it strikes:
// https://github.com/nodejs/node/issues/38503. Temporal reads this option, but doesn't declare it.
const longSandboxTimeout = { isolateExecutionTimeout: '10m' } as Options;

/** Adds Ynuo's tuning and workflows as defaults to the given options. */
export async function temporalOptions(given: Options): Promise<Options> {
  const { interceptors, tuner, dataConverter } = given;
  return {
    ...tuning,
    ...(!given.debugMode && longSandboxTimeout),
    // Temporal refuses a number of slots beside a tuner.
    ...(!tuner && { maxConcurrentActivityTaskExecutions: 200 }),
    ...given,
    ...(dataConverter?.payloadCodecs?.length && {
      dataConverter: {
        ...dataConverter,
        failureConverterPath: dataConverter.failureConverterPath ?? failureConverterPath,
      },
    }),
    ...(await workflowsFor(given)),
    interceptors: { ...interceptors, workflowModules: interceptors?.workflowModules?.map(locateModule) },
  };
}

/** What runs inside the workflow sandbox must be in the bundle, so any such option rules the prebuilt one out. */
async function workflowsFor(given: Options): Promise<Options> {
  if (given.workflowsPath || given.workflowBundle) return {};
  const { interceptors, dataConverter, bundlerOptions, plugins, connection } = given;
  const changesBundle =
    interceptors?.workflowModules?.length ||
    dataConverter?.payloadConverterPath ||
    dataConverter?.failureConverterPath ||
    bundlerOptions ||
    plugins?.length ||
    connection?.plugins.length;
  if (changesBundle) return { workflowsPath };
  return {
    workflowBundle: await (dataConverter?.payloadCodecs?.length ? bundleThatEncodesFailures() : workflowBundle()),
  };
}

/** The bundler would look for a relative path beside Ynuo's own workflows. */
function locateModule(name: string): string {
  if (!name.startsWith('.') && !isAbsolute(name)) return name;
  const path = resolve(name);
  if ([path, `${path}.js`, `${path}.ts`, path.replace(/\.js$/, '.ts')].some(existsSync)) return path;
  throw new YnuoError(
    'bad_worker_options',
    `There is no workflow interceptor module ${path}. Check interceptors.workflowModules.`,
  );
}
