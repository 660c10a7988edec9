import { initialState, type State } from '../../core/state.js';
import { callsOf, eventWaitsOf } from '../../core/work.js';
import type { State as EarlierState } from '../core/state.js';

/** Activities may have been running. Each is started again, and a call is taken up from the ledger. */
export function upgradeState(earlier: EarlierState): State {
  const { version: _, mayHaveWritten: __, ...carried } = JSON.parse(JSON.stringify(earlier));
  const state: State = {
    ...initialState(earlier.request, earlier.startedAt),
    ...carried,
    counts: { ...earlier.counts, flights: 0 },
    lacksCheckpoint: earlier.plan && true,
  };
  for (const request of state.replans) request.started = undefined;
  for (const wait of state.works.flatMap(eventWaitsOf)) wait.checked = false;
  // Nothing says whether such a call had been sent, so no replan may withdraw it.
  for (const call of state.works.flatMap(callsOf)) call.begun = call.prompt?.wait.kind !== 'approval' || undefined;
  return state;
}
