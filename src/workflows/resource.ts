import {
  initialResource,
  type ResourceState,
  resourceMachine,
  resourceSignals,
  type SlotQueue,
} from '../core/machine/resource-machine.js';
import { beganEarlier, runEarlierResource } from '../migration/index.js';
import { Driver } from './driver.js';

export async function ynuoResource(carried?: SlotQueue & { version?: 2 }): Promise<void> {
  if (carried?.version !== 2 && beganEarlier()) return runEarlierResource(carried);
  const state = carried?.version === 2 ? (carried as ResourceState) : initialResource(carried);
  await new Driver(resourceMachine, state, resourceSignals).run();
}
