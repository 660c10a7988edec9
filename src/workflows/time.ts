import { condition } from '@temporalio/workflow';

/** Waits for a moment that stays the same across continue-as-new. Returns whether `sooner` came true first. */
export async function waitUntil(moment: number, sooner: () => boolean = () => false): Promise<boolean> {
  if (sooner() || moment <= Date.now()) return sooner();
  return condition(sooner, Math.ceil(moment - Date.now()));
}
