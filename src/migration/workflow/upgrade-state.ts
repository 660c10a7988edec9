import { initialState, isModelsWork, type State } from '../../core/machine/state.js';
import { callsOf, eventWaitsOf } from '../../core/machine/work.js';
import { fromEarlierContent, fromModel } from '../../core/plans/taint.js';
import type { State as EarlierState } from '../core/state.js';

/** Activities may have been running. Each is started again, and a call is taken up from the ledger. */
export function upgradeState(earlier: EarlierState): State {
  const {
    version: _,
    mayHaveWritten: __,
    planUntrusted,
    sessionUntrusted,
    ...carried
  } = JSON.parse(JSON.stringify(earlier));
  const state: State = {
    ...initialState(earlier.request, earlier.startedAt),
    ...carried,
    counts: { ...earlier.counts, flights: 0 },
    lacksCheckpoint: earlier.plan && true,
  };
  // These formats knew only whether untrusted content had been read.
  const taint = [fromEarlierContent, fromModel];
  const hasModelAtWork = !state.plan || isModelsWork(state) || state.steps.some(({ step }) => 'instruction' in step);
  state.planTaint =
    planUntrusted || (sessionUntrusted && hasModelAtWork) ? taint : isModelsWork(state) ? [fromModel] : undefined;
  for (const record of state.steps) record.taint &&= taint;
  for (const [index, work] of state.works.entries()) {
    const { untrusted, stage } = earlier.works[index] as EarlierState['works'][number];
    const calls = stage.at === 'call' ? [stage.call] : stage.at === 'calls' ? stage.calls : [];
    const hasRead = calls.some((call) => call.untrusted);
    if (hasRead || (untrusted && (work.react || work.tries > 0))) work.taint = taint;
  }
  state.hasAsked = true;
  for (const request of state.replans) request.started = undefined;
  for (const wait of state.works.flatMap(eventWaitsOf)) wait.checked = false;
  // Nothing says whether such a call had been sent, so no replan may withdraw it.
  for (const call of state.works.flatMap(callsOf)) call.begun = call.prompt?.wait.kind !== 'approval' || undefined;
  return state;
}
