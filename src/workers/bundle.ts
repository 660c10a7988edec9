import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, type WorkflowBundleOption } from '@temporalio/worker';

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
export function bundleThatEncodesFailures(): Promise<WorkflowBundleOption> {
  encodingBundle ??= buildBundle({ failureConverterPath });
  return encodingBundle;
}

export async function workflowBundle(): Promise<WorkflowBundleOption> {
  return existsSync(prebuiltBundlePath) ? { codePath: prebuiltBundlePath } : buildBundle();
}
