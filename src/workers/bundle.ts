import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, type WorkflowBundleOption } from '@temporalio/worker';

const sdkVersion: string = createRequire(import.meta.url)('@temporalio/worker/package.json').version;

export const workflowsPath = fileURLToPath(new URL('../workflows/index.js', import.meta.url));
const preloadPath = fileURLToPath(new URL('../workflows/preload.js', import.meta.url));

/** Named for the SDK's version, because a bundle loads only on the version that made it. */
export const prebuiltBundlePath = fileURLToPath(new URL(`../workflows.bundle.${sdkVersion}.txt`, import.meta.url));

export function buildBundle(): Promise<{ code: string }> {
  return bundleWorkflowCode({ workflowsPath, preloadModules: [preloadPath], logger: new DefaultLogger('ERROR') });
}

export async function workflowBundle(): Promise<WorkflowBundleOption> {
  return existsSync(prebuiltBundlePath) ? { codePath: prebuiltBundlePath } : buildBundle();
}
