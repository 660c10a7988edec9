/**
 * What the workflow does differently since 0.1.0. While a history of that release replays, `task.patched` is false and
 * the old behaviour is kept. All changes share one marker, since they were released together. Ask only where the two
 * behaviours differ, so that most tasks never record it.
 */
export const patchMarker = 'second-release';

export type Patch =
  /** The writes of one reply run one at a time, in its order. They ran at once. */
  | 'orderedCalls'
  /** A pause also holds writes in the store, and its update returns only then. */
  | 'heldWrites'
  /** The ledger is always asked for writes to undo. Flags in the state decided whether it was. */
  | 'rollbackFromLedger'
  /** A resolution that a person gave reaches the ledger even if the task ends first. It was lost. */
  | 'resolutionsAtEnd'
  /** A model's failure after the last write undoes nothing. */
  | 'keptWrites'
  /** If the result can't be recorded, the task still ends as it did. It failed. */
  | 'trueEnding'
  /** Continue-as-new gives way to a long activity. It stopped everything else until that had ended. */
  | 'postponedContinue'
  /** A replan that continue-as-new interrupted always goes on. A verdict could block it. */
  | 'resumedReplan'
  /** The worker says whether there is a model for a replan. The answer at the task's start decided. */
  | 'lateModel'
  /** Large answers and results go to the store in time, and the number of open steps is bounded. */
  | 'boundedPayloads'
  /** A call that waits for a slot sends its ticket again now and then. */
  | 'repeatedTickets'
  /** A signal with an unknown option is refused. The option was dropped. */
  | 'strictSignals'
  /** The answer is written while a progress review still runs. It waited. */
  | 'answerBesideReview'
  /** The agent's `onWaiting` and `onEnd` are called. */
  | 'hooks'
  /** An approval may bring other arguments. They were dropped. */
  | 'editedArguments'
  /** The signal `event` is stored. It was ignored. */
  | 'outsideEvents'
  /** The update `replan` has its plan checked before it returns. */
  | 'checkedReplan'
  /** An update and continue-as-new wait for the events that came with them. */
  | 'eventsFirst';
