import { condition } from '@temporalio/workflow';
import type { InputRequest, Verdict } from '../core/work.js';
import { waitUntil } from './time.js';

/** Returns nothing where the request expired first. */
export async function awaitVerdict(prompt: InputRequest): Promise<Verdict | undefined> {
  const decided = (): boolean => prompt.verdict !== undefined;
  if (prompt.wait.expiresAt === undefined) await condition(decided);
  else await waitUntil(Date.parse(prompt.wait.expiresAt), decided);
  const isBeingStored = (): boolean => prompt.verdict?.kind !== 'approval' && prompt.verdict?.isLarge === true;
  if (isBeingStored()) await condition(() => !isBeingStored());
  return prompt.verdict;
}
