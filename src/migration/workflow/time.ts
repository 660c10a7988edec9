import { condition, sleep } from '@temporalio/workflow';

/** Waits for a moment that stays the same across continue-as-new.  `sooner` ends the wait early. */
export async function waitUntil(moment: number, sooner?: () => boolean): Promise<void> {
  const left = Math.ceil(moment - Date.now());
  if (left <= 0 || sooner?.()) return;
  await (sooner ? condition(sooner, left) : sleep(left));
}
