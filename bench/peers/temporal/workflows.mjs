import { proxyActivities } from '@temporalio/workflow';

const { followLink } = proxyActivities({ startToCloseTimeout: '1 minute' });

export async function followChain(first, length) {
  let link = first;
  for (let step = 0; step < length; step++) link = (await followLink({ link })).next;
  return link;
}
