// The options that Ynuo gives Temporal's worker, and the bundle of its workflows.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, type WorkerOptions, type WorkflowBundleOption } from '@temporalio/worker';
import { YnuoError } from '../core/errors.js';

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

const sdkVersion: string = createRequire(import.meta.url)('@temporalio/worker/package.json').version;

export const workflowsPath = fileURLToPath(new URL('../workflows/index.js', import.meta.url));
const preloadPath = fileURLToPath(new URL('../workflows/preload.js', import.meta.url));

export const failureConverterPath = fileURLToPath(new URL('./failure-converter.cjs', import.meta.url));

/** Named for the SDK's version, because a bundle loads only on the version that made it. */
export const prebuiltBundlePath = fileURLToPath(new URL(`../workflows.bundle.${sdkVersion}.txt`, import.meta.url));

export const activityTypesPath = fileURLToPath(new URL('../activity-types.txt', import.meta.url));

/** As the build has listed them, and nothing where this runs from its source. */
export function prebuiltActivityTypes(): string[] | undefined {
  return existsSync(activityTypesPath) ? readFileSync(activityTypesPath, 'utf8').split('\n') : undefined;
}

let encodingBundle: Promise<{ code: string }> | undefined;

export function buildBundle(options: { failureConverterPath?: string } = {}): Promise<{ code: string }> {
  return bundleWorkflowCode({
    ...options,
    workflowsPath,
    preloadModules: [preloadPath],
    logger: new DefaultLogger('ERROR'),
  });
}

/** The same workflows with Ynuo's failure converter, bundled once for each process. */
function bundleThatEncodesFailures(): Promise<WorkflowBundleOption> {
  encodingBundle ??= buildBundle({ failureConverterPath });
  return encodingBundle;
}

export async function workflowBundle(): Promise<WorkflowBundleOption> {
  return existsSync(prebuiltBundlePath) ? { codePath: prebuiltBundlePath } : buildBundle();
}
