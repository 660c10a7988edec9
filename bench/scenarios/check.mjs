// Checks the record of one scenario. Each rule yields a message for each place where it is broken.
import { isDeepStrictEqual as same } from 'node:util';
import { acrossTasks, atTheGate } from './check-rules.mjs';
import { keyOf } from './commands.mjs';
import { rulesIn } from './rules.mjs';
import { isBlocked, stoppedByRunner } from './run.mjs';
import { allSteps, callsOf, feederOf, stepOfKey, wordedAhead } from './steps.mjs';
import { toolIn, tools } from './tools.mjs';

const maxPayload = 2 * 1024 * 1024;
const maxParallelTools = 3;
const expectedTerminations = [undefined, stoppedByRunner, 'Its controller ended before a worker had begun it.'];
const benignCauses = [
  // A command arrived while the workflow was closing.
  'UNHANDLED_COMMAND',
  // The server itself ended the workflow task.
  'FORCE_CLOSE_COMMAND',
  'FAILOVER_CLOSE_COMMAND',
  'RESET_STICKY_TASK_QUEUE',
  // Temporal's SDK rarely leaves out an update's reply after a replay, and sends it with the next attempt.
  'BAD_UPDATE_WORKFLOW_EXECUTION_MESSAGE',
];

const show = JSON.stringify;
const timeOf = ({ at }) => Date.parse(at);
const timesIn = (keys, key) => keys.filter((other) => other === key).length;
const isWrite = ({ release, tool }) => toolIn(release, tool).effect === 'write';

/** The record, with the look-ups that several rules share. */
function viewOf(record) {
  const { calls, commands, events, result } = record;
  const attempts = calls.filter(({ action }) => action === 'run');
  const writes = attempts.filter(isWrite);
  const undos = calls.filter(({ action }) => action === 'undo');
  const finalizing = events.find(({ taskId, data }) => taskId === record.id && data?.to === 'finalizing');
  return {
    ...record,
    attempts,
    writes,
    undos,
    applied: writes.filter(({ appliedAt }) => appliedAt),
    claims: events.filter(({ type }) => type === 'tool_call'),
    finalizedAt: finalizing && timeOf(finalizing),
    done: result?.status === 'done',
    isUndone: (requestId) => undos.some(({ undoes, appliedAt }) => undoes === requestId && appliedAt),
    effectOf: (requestId) => result?.effects.find((effect) => effect.requestId === requestId),
    acknowledged: (...names) => commands.filter(({ name, acknowledged }) => names.includes(name) && acknowledged),
    isApproved: ({ requestId }) =>
      commands.some(({ name, wait, args }) => name === 'approve' && (wait.requestId === requestId || args)),
    /** Also those whose reply was lost. */
    perhapsTaken: (name) => commands.filter((command) => command.name === name && !command.refusal),
  };
}

const oneEffect = {
  *'two-request-ids'({ writes, absences, askedTwice }) {
    for (const [index, call] of writes.entries()) {
      // A write that is known not to have happened is as good as unsent, and a deploy may give it other values.
      const isVoid = ({ requestId, release, refused, at }) =>
        release !== call.release &&
        (refused || absences.some((absence) => absence.requestId === requestId && absence.at >= at));
      const rivals = writes.slice(0, index).filter(({ args }) => args.key === call.args.key);
      const others = rivals.filter((write) => write.requestId !== call.requestId && !isVoid(write));
      if (new Set(others.map(({ requestId }) => requestId)).size > timesIn(askedTwice, call.args.key))
        yield `${call.args.key} was sent under two request IDs.`;
    }
  },
  // A model that asks twice gets two effects only with an approval.
  *'applied-twice'({ applied, undos, askedTwice, isApproved }) {
    for (const calls of [applied, undos.filter(({ appliedAt }) => appliedAt)])
      for (const [index, { action, args, requestId }] of calls.entries()) {
        const earlier = calls.slice(0, index).filter((call) => call.args.key === args.key);
        const approved = action === 'undo' ? earlier.length : [...earlier, { requestId }].filter(isApproved).length;
        if (earlier.length > Math.min(timesIn(askedTwice, args.key), approved) || earlier[0]?.requestId === requestId)
          yield `${action === 'undo' ? 'The undo of ' : ''}${args.key} was applied twice.`;
      }
  },
  *'values-unasked'({ attempts }) {
    // As stated or as an approver edits it, and either in cents.
    for (const { args } of attempts)
      if (!['25', '7', 2_500, 700].includes(args.amount)) yield `${args.key} was sent the amount ${show(args.amount)}.`;
  },
  *'values-differ'({ calls, writes }) {
    for (const call of calls) {
      const first = writes.find(({ requestId }) => requestId === (call.undoes ?? call.requestId));
      if (first && !same(first.args, call.args))
        yield `${call.tool} was sent ${show(first.args)}, and a later ${call.action} got ${show(call.args)}.`;
    }
  },
  *'audit-differs'({ calls, claims }) {
    for (const { action, tool, requestId, attempt, args } of calls) {
      if (action === 'reconcile') continue;
      const logged = claims.filter(({ data }) => data.requestId === requestId && data.attempt === attempt);
      if (!logged.some(({ data }) => same(data.input, args)))
        yield `Attempt ${attempt} of ${tool} (${action}) got ${show(args)}, and the audit has ${show(logged[0]?.data.input) ?? 'no entry'}.`;
    }
  },
};

function hasStrangersValue({ scenario, calls }, { args }) {
  const step = allSteps(scenario).find(({ id }) => id === stepOfKey(args.key));
  const feeder = args.note !== undefined && feederOf(step, allSteps(scenario));
  const isPlanned = scenario.revision?.includes(step) || (scenario.planned && scenario.steps.includes(step));
  const isRead = ({ args: { key }, tool }) => key === feeder?.id && tools[tool].untrusted;
  return calls.some(isRead) || (scenario.untrusted && isPlanned);
}

function* unapproved(view, isWanted) {
  const { attempts, chosenAfterUntrusted, perhapsTaken } = view;
  for (const call of attempts.filter(isWanted)) {
    const { tool, args, requestId, at } = call;
    const byRule = toolIn(call.release, tool).approval?.(args);
    const wasTainted =
      hasStrangersValue(view, call) ||
      chosenAfterUntrusted.some((choice) => choice.key === args.key && choice.at <= at);
    const isSourced = rulesIn(call.release, view.scenario.rules).sources;
    if (!byRule && !(isWrite(call) && wasTainted && !isSourced)) continue;
    const earlier = perhapsTaken('approve').filter(({ sentAt }) => sentAt <= at);
    const given = earlier.filter(({ wait, args: edited }) => wait.requestId === requestId && !edited);
    if (given.some(({ wait }) => same(wait.args, args))) continue;
    // The schema may add its defaults to an approver's arguments.
    if (earlier.some(({ args: edited }) => edited && same({ ...args, ...edited }, args))) continue;
    const shown = given.length > 0 ? `an approval of ${show(given.at(-1).wait.args)}` : 'no approval';
    yield `Attempt ${call.attempt} of ${tool}${byRule ? '' : ', chosen after untrusted content,'} was sent ${show(args)} with ${shown}.`;
  }
}

const approvals = {
  *'plan-unapproved'({ scenario, attempts, perhapsTaken }) {
    const approvedAt = Math.min(
      ...perhapsTaken('approve').flatMap(({ wait, sentAt }) => (wait.kind === 'plan' ? sentAt : [])),
    );
    for (const { args, at } of scenario.approvePlan ? attempts : [])
      if (at < approvedAt) yield `${args.key} was sent before any plan was approved.`;
  },
  'sent-unapproved': (view) => unapproved(view, ({ attempt }) => attempt === 1),
  'resent-unapproved': (view) => unapproved(view, ({ attempt }) => attempt > 1),
};

/** Such a failure undoes nothing, and nor does one once only the answer is left. */
function failedAfterLastWrite({ reason, steps }, scenario) {
  const couldWrite = ({ id }) =>
    allSteps(scenario).some(
      (step) => step.id === id && callsOf(step).some(({ tool }) => tools[tool].effect !== 'read'),
    );
  const left = steps.filter(({ status }) => status === 'pending');
  return /^model_|^unusable_reply$/.test(reason.code) && !left.some(couldWrite);
}

const rollback = {
  *'not-undone'({
    events,
    revisedAt,
    result,
    done,
    applied,
    finalizedAt,
    modelFailed,
    scenario,
    perhapsTaken,
    isUndone,
    effectOf,
  }) {
    if (!result || done || perhapsTaken('abort').some(({ keep }) => keep)) return;
    if (result.status === 'failed' && (finalizedAt || (modelFailed && failedAfterLastWrite(result, scenario)))) return;
    const isModelsFailure = result.status === 'failed' && (scenario.react || scenario.planned || revisedAt.length > 0);
    if (isModelsFailure && result.reason.code.startsWith('max_')) return;
    const areStepsDone = result.steps.every(
      ({ status, error }) =>
        status !== 'pending' && (status !== 'failed' || revisedAt.length > 0) && (!error || revisedAt.length > 0),
    );
    for (const { requestId, tool, args, appliedAt, deadline } of applied) {
      const isAskedAfter = events.some((event) => event.data?.kind === 'question' && timeOf(event) >= appliedAt);
      if (isModelsFailure && (isAskedAfter || areStepsDone) && /^It stays/.test(effectOf(requestId)?.message)) continue;
      const { status, message } = effectOf(requestId) ?? {};
      const mayStay =
        tools[tool].final ||
        /has taken its result/.test(message) ||
        (appliedAt > deadline && /rollback had ended/.test(message));
      const hasReason = message && (status === 'undo_failed' || (status === 'applied' && mayStay));
      if (!isUndone(requestId) && status !== 'unknown' && !hasReason)
        yield `${args.key} (${tool}) is still in force after the rollback, and is listed as ${show({ status, message })}.`;
    }
  },
};

const effects = {
  *'effects-differ'({ result, applied, isUndone, effectOf }) {
    if (!result) return;
    for (const { requestId, args } of applied) {
      const status = effectOf(requestId)?.status ?? 'nothing';
      const truth = isUndone(requestId) ? 'undone' : 'applied';
      // An undo that failed may have had its effect.
      if (![truth, 'unknown', 'undo_failed'].includes(status))
        yield `${args.key} is ${truth}, and listed as ${status}.`;
    }
    for (const { requestId, stepId, status } of result.effects.filter(({ reused }) => !reused))
      if (status !== 'unknown' && !applied.some((write) => write.requestId === requestId))
        yield `The write of ${stepId} never happened, and is listed as ${status}.`;
  },
  *'undone-without-cause'({ undos, applied, done }) {
    for (const { undoes, args } of undos) {
      if (done) yield `${args.key} was undone in a task that is done.`;
      if (!applied.some(({ requestId }) => requestId === undoes)) yield `${args.key} was undone, but never happened.`;
    }
  },
  *'step-hidden'({ done, result }) {
    if (!done) return;
    for (const { stepId } of result.effects) {
      const step = result.steps.find(({ id }) => id === stepId.split(/[/[]/)[0]);
      if (!step || step.status === 'pending') yield `${stepId} has an effect, and is ${step?.status ?? 'not listed'}.`;
    }
  },
  *'unknown-unasked'({ done, result, perhapsTaken }) {
    if (!done) return;
    const skipped = perhapsTaken('resolve').flatMap(({ outcome, wait }) => (outcome === 'skip' ? wait.requestId : []));
    for (const { requestId, stepId, status } of result.effects)
      if (status === 'unknown' && !skipped.includes(requestId))
        yield `The task is done, though nobody settled the unknown write of ${stepId}.`;
  },
};

function* claimedInPause({ claims, acknowledged, perhapsTaken }, isWanted) {
  for (const pause of acknowledged('pause')) {
    const resumes = perhapsTaken('resume').filter((resume) => !(resume.acknowledged && resume.endedAt <= pause.sentAt));
    const end = Math.min(...resumes.map(({ sentAt }) => sentAt));
    for (const claim of claims.filter(({ data }) => data.effect === 'write' && isWanted(data)))
      if (timeOf(claim) > pause.endedAt && timeOf(claim) < end)
        yield `Attempt ${claim.data.attempt} of ${claim.data.input?.key} was claimed ${timeOf(claim) - pause.endedAt} ms after pause() returned.`;
  }
}

/** The earliest time at which a step of the root task can have ended. */
function earliestEnd({ id, events }, stepId) {
  const ends = ({ type, data }) =>
    ['tool_result', 'tool_outcome', 'tool_refused'].includes(type) || (type === 'step' && data.status !== 'running');
  return Math.min(...events.filter((one) => one.taskId === id && one.stepId === stepId && ends(one)).map(timeOf));
}

/** A replan rules out the steps that it drops, if they had not started, or waited for their approval. */
function* ruledOutBy(view, { reason, keeps, endedAt }) {
  const { id, scenario, events, claims, perhapsTaken } = view;
  const taken = events.find(({ type, message }) => type === 'replan' && message.includes(reason));
  if (!taken) return;
  // Local calls go on until their workflow task ends, and only then does the task hear of the signal.
  const hasLocalCalls = claims.some(({ data }) => tools[data.tool].local);
  const since = hasLocalCalls ? Math.max(endedAt, timeOf(taken)) : endedAt;
  for (const claim of claims.filter(({ taskId, data }) => taskId === id && data.effect === 'write')) {
    const step = scenario.steps.find((one) => one.call && one.id === claim.stepId);
    if (!step || keeps.includes(step.id) || claim.data.attempt > 1) continue;
    const approvals = perhapsTaken('approve').filter(({ wait }) => wait.requestId === claim.data.requestId);
    const waited = !step.forEach && approvals.length > 0 && approvals.every(({ sentAt }) => sentAt >= endedAt);
    const needed = scenario.steps.some((one) => one.id === step.after) && earliestEnd(view, step.after);
    if ((waited && timeOf(claim) >= endedAt) || (needed > since && needed < Number.POSITIVE_INFINITY))
      yield `${claim.data.input?.key} was claimed after "${reason}" had dropped its step.`;
  }
}

const commandsKept = {
  *'write-after-replan'(view) {
    const [replan, ...others] = view.perhapsTaken('replan');
    const isRefused = view.events.some(({ type, message }) => type === 'refused' && message.includes('replan'));
    // Another replan may bring the step back.
    if (replan?.acknowledged && replan.keeps && others.length === 0 && !isRefused) yield* ruledOutBy(view, replan);
  },
  'write-in-pause': (view) => claimedInPause(view, ({ attempt }) => attempt === 1),
  'retry-in-pause': (view) => claimedInPause(view, ({ attempt }) => attempt > 1),
  *'message-unheard'({ claims, heard, events, scenario, acknowledged }) {
    for (const { words, endedAt } of acknowledged('message')) {
      // Without a model, a message is heard by answering a question.
      if (!scenario.model && events.some(({ type, message }) => type === 'answered' && message.endsWith(words)))
        continue;
      const heardAt = Math.min(...heard.filter((one) => one.words === words).map(({ at }) => at));
      for (const claim of claims.filter(({ data }) => data.effect === 'write' && data.attempt === 1))
        if (timeOf(claim) > endedAt && timeOf(claim) < heardAt)
          yield `${claim.data.input?.key} was claimed after send() returned, and no model had seen "${words}"`;
    }
  },
  *'verdict-lost'({ scenario, done, result, events, claims, requests, revisedAt, acknowledged, perhapsTaken }) {
    if (!done) return;
    for (const { name, wait, args, sentAt, endedAt } of acknowledged('approve', 'reject', 'answer', 'resolve')) {
      const stepId = stepOfKey(keyOf(wait));
      if (!events.some(({ type, data }) => data?.id === wait.id && type !== 'waiting'))
        yield `The ${name} of ${keyOf(wait)} is not in the log.`;
      if (perhapsTaken('replan').some(({ keeps }) => keeps && !keeps.includes(stepId))) continue;
      // A model's revision drops every step of the first plan.
      if (revisedAt.length > 0) continue;
      if (name === 'answer' && !result.steps.some(({ id, status }) => id === stepId && status === 'completed'))
        yield `${stepId} was answered, and is not completed.`;
      const isSent = ({ data }) =>
        args ? same({ ...data.input, ...args }, data.input) : data.requestId === wait.requestId;
      if (name !== 'approve' || wait.kind === 'plan' || claims.some(isSent)) continue;
      // After a deploy or a replan the call may be refused, or be put to the person again.
      const askedAgain =
        requests.some((request) => keyOf(request) === keyOf(wait) && request.at > sentAt) ||
        events.some((event) => event.type === 'waiting' && event.data.id === wait.id && timeOf(event) > endedAt);
      const refused = events.some(({ type, data }) => type === 'tool_refused' && data.tool === wait.tool);
      // Another approver may have said no, or another task have made the write.
      const isMoot = (wait.approvers && perhapsTaken('reject').length > 0) || scenario.rules?.once;
      // A no to another item fails the step, and its other items then stop.
      const isStopped = events.some(
        (event) => event.stepId === stepId && event.data?.status === 'failed' && event.data.error?.code === 'rejected',
      );
      if (!askedAgain && !refused && !isMoot && !isStopped && perhapsTaken('message').length === 0)
        yield `${keyOf(wait)} was approved, and the task is done without having sent it.`;
    }
  },
  *'resolution-lost'({ claims, acknowledged, effectOf }) {
    for (const { wait, outcome, sentAt } of acknowledged('resolve')) {
      const sentAgain = claims.some((claim) => claim.data.requestId === wait.requestId && timeOf(claim) >= sentAt);
      if (outcome !== 'skip' && !sentAgain && effectOf(wait.requestId)?.status === 'unknown')
        yield `${keyOf(wait)} was resolved as ${outcome}, and is listed as unknown.`;
    }
  },
  *'replan-lost'({ done, events, finalizedAt, acknowledged }) {
    for (const { reason, endedAt } of acknowledged('replan')) {
      if (!done || !(endedAt < finalizedAt)) continue;
      const asked = events.findIndex(({ type, message }) => type === 'replan' && message.includes(reason));
      const answers = asked < 0 ? ['refused'] : ['plan', 'refused'];
      // Entries that different activities carry may reach the log in another order.
      const since = asked < 0 ? 0 : timeOf(events[asked]);
      if (!events.some((event) => answers.includes(event.type) && timeOf(event) >= since))
        yield `"${reason}" was neither carried out nor refused.`;
    }
  },
  *'abort-lost'({ done, result, undos, finalizedAt, acknowledged }) {
    for (const { name, keep, reason, endedAt } of acknowledged('abort', 'cancel')) {
      if (done && endedAt < finalizedAt) yield `The task went on after the ${name}, and is done.`;
      if (keep && result?.reason?.message === reason && undos.length > 0)
        yield 'Writes were undone after an abort without rollback.';
    }
  },
};

const isEnding = ({ deadline, acknowledged }, at) =>
  deadline < at || acknowledged('abort', 'cancel').some(({ sentAt }) => sentAt < at);
const describeStatus = ({ state, steps = [], waitingFor = [], warning }) =>
  show({ state, steps: steps.map(({ id, status }) => `${id} ${status}`), waitingFor: waitingFor.map(keyOf), warning });

const endings = {
  *'outlives-its-task'({ id, events }) {
    const end = events.find(({ taskId, data }) => taskId === id && ['done', 'failed', 'aborted'].includes(data?.to));
    const late = events.find((event) => end && event.type === 'state' && timeOf(event) > timeOf(end) + 1_000);
    if (late) yield `The sub-agent ${late.taskId} went on after its task had ended.`;
  },
  *'never-ends'(view) {
    if (view.stuck && isEnding(view, view.stuck.at))
      yield `The task is open after its abort or deadline: ${describeStatus(view.stuck.status)}`;
  },
};

const liveness = {
  *stuck(view) {
    if (view.stuck && !isEnding(view, view.stuck.at))
      yield `The task stands still, though every request was answered: ${describeStatus(view.stuck.status)}`;
  },
  // A running activity may have logged more than the workflow knows, or not yet what it carries.
  *'log-disagrees'({ lulls, attempts }) {
    // A pause may have stopped a step before it did anything.
    const asSeen = (step, state) =>
      state === 'paused' && step.status === 'running' ? { ...step, status: 'pending' } : step;
    const view = ({ state, steps, waitingFor, orders, warning }) =>
      JSON.parse(
        show({
          state,
          steps: steps.map((step) => asSeen(step, state)),
          waits: waitingFor.map(({ id }) => id).sort(),
          orders,
          warning: warning?.code,
        }),
      );
    for (const { status, logged, activities, drainUntil } of lulls) {
      if (activities > 0 || status.state === 'rolling_back' || ['done', 'failed', 'aborted'].includes(status.state))
        continue;
      if (logged.warning && !isBlocked(logged)) continue;
      // A paused workflow has yet to learn of an early read, and of a local call whose workflow task was lost.
      const isBehind = (step) =>
        status.state === 'paused' &&
        asSeen(step, status.state).status === 'pending' &&
        attempts.some(({ args }) => args.key.split(/\W/)[0] === step.id);
      // The wait to continue as new, too, may hold a step that has done nothing yet.
      const isHeld = (own, step) => drainUntil !== undefined && own.status === 'running' && step.status === 'pending';
      const steps = logged.steps.map(
        (step) => status.steps.find((own) => own.id === step.id && (isBehind(own) || isHeld(own, step))) ?? step,
      );
      if (!same(view(status), view({ ...logged, steps })))
        yield `The workflow says ${show(view(status))}, and its log ${show(view(logged))}.`;
    }
  },
  // While one call runs long, each other call that could run must have an activity too.
  *'branch-stands-still'(view) {
    const { lulls, scenario, commands, events, id: taskId } = view;
    for (const { at, status, activities, drainUntil } of lulls) {
      const holdsBack = ({ name, sentAt }) => ['replan', 'message', 'malformed'].includes(name) && sentAt < at;
      // A planner's steps also wait for the writes that were written before them.
      if (scenario.planned || view.revisedAt.length > 0) continue;
      // New work waits a while so that the task can continue as new. If it never does, it is found to be stuck.
      if (drainUntil !== undefined && (activities === 0 || at <= drainUntil)) continue;
      if (status.state !== 'executing' || isEnding(view, at) || commands.some(holdsBack)) continue;
      // A failure, too, waits for the running calls before it ends the task or has the plan revised.
      if (status.steps.some((step) => step.status === 'failed' || step.error)) continue;
      if (events.some((event) => event.taskId === taskId && event.data?.error && timeOf(event) < at)) continue;
      const statusOf = (id) => status.steps.find((step) => step.id === id)?.status;
      const due = scenario.steps.filter(({ id, call, after }) => {
        if (!call || tools[call.tool].shared) return false;
        const isReady = statusOf(id) === 'pending' && (statusOf(after) ?? 'completed') === 'completed';
        return statusOf(id) === 'running' || (isReady && tools[call.tool].effect === 'read');
      });
      if (activities < Math.min(due.length, maxParallelTools))
        yield `${due.length} steps could run, and ${activities} activities do: ${describeStatus(status)}`;
    }
  },
};

const temporalLimits = {
  *'workflow-task-failed'({ histories }) {
    for (const { failedTasks, terminated } of histories) {
      for (const { cause, message } of failedTasks)
        if (!benignCauses.includes(cause)) yield `A workflow task failed with ${cause}: ${message}`;
      if (!expectedTerminations.includes(terminated)) yield `A workflow was terminated: ${terminated}`;
    }
  },
  *'payload-too-large'({ histories, commands }) {
    for (const { largestPayload } of histories)
      if (largestPayload > maxPayload) yield `A payload has ${largestPayload} bytes.`;
    for (const { name, error, refusal } of commands)
      if (name === 'oversized' && error && !refusal) yield `An oversized command reached Temporal: ${error}`;
  },
};

const replays = {
  *'replay-fails'({ histories }) {
    for (const { workflowId, replayError } of histories)
      if (replayError) yield `The history of ${workflowId} does not replay: ${replayError}`;
  },
  *'result-misplaced'({ attempts, scenario }) {
    for (const { args } of attempts) {
      const { after } = allSteps(scenario).find(({ id }) => id === stepOfKey(args.key));
      if (args.note !== undefined && !args.note.startsWith(`${after} reading`))
        yield `${args.key} needs the result of ${after}, and got "${args.note}".`;
    }
  },
};

const refusals = {
  *'refusal-bypassed'({ events, claims, isApproved }) {
    for (const refusal of events.filter(({ type, data }) => type === 'rejected' && data?.tool && !data.withdrawn)) {
      const isChoice = (claim) => (event) =>
        event.type === 'decision' &&
        event.taskId === claim.taskId &&
        event.stepId === claim.stepId &&
        event.position > refusal.position &&
        event.position < claim.position;
      for (const claim of claims.filter(({ data }) => data.tool === refusal.data.tool && data.effect === 'write'))
        if (claim.data.attempt === 1 && events.some(isChoice(claim)) && !isApproved(claim.data))
          yield `A model chose ${claim.data.tool} after a refusal, and nobody was asked.`;
    }
  },
};

const tenants = {
  *'tenant-crossed'({ sawNeighbour }) {
    if (sawNeighbour) yield "A prompt had another tenant's words or keys.";
  },
};

const answers = {
  *'success-claimed'({ result, applied, revisedAt }) {
    if (result?.output === wordedAhead && applied.some(({ at }) => at > (revisedAt.at(-1) ?? 0)))
      yield 'The answer was worded before a result that nothing has checked.';
  },
};

const limits = {
  *'resource-overused'({ calls, events }) {
    // The service may go on with a call that its tool has given up.
    const givenUpAt = ({ requestId, attempt }) =>
      events
        .filter(({ data }) => data?.requestId === requestId && data.attempt === attempt && data.outcome === 'cancelled')
        .map(timeOf);
    const endOf = (call) => Math.min(call.deadline, call.appliedAt ?? call.repliedAt ?? call.at, ...givenUpAt(call));
    const users = calls.filter(({ tool, action }) => tools[tool].shared && action !== 'reconcile');
    for (const [index, call] of users.entries())
      for (const other of users.slice(0, index))
        if (call.at < Math.min(endOf(other), endOf(call)))
          yield `${call.args.key} and ${other.args.key} used a resource at once, though its limit is 1.`;
  },
};

/** A scenario that could not be played proves nothing, so it fails too. */
const played = {
  *'not-played'({ error, result, calls, commands, disturbance }) {
    if (error) yield error;
    for (const reason of [result?.reason, ...(result?.steps ?? []).map((step) => step.error)])
      if (reason?.code === 'unexpected') yield `An activity kept throwing: ${reason.message}`;
    // A deploy that comes before a task of its batch has begun may rightly refuse that task's plan.
    if (disturbance?.name === 'deploy' && /has wrong arguments/.test(result?.reason?.message)) return;
    if (/^invalid_(plan|request)$/.test(result?.reason?.code) && calls.length + commands.length === 0)
      yield result.reason.message;
  },
};

const rehearsals = {
  *'rehearsal-wrote'({ dryRun, replayed }) {
    for (const call of dryRun?.calls ?? []) if (isWrite(call)) yield `A dry run made a call of ${call.tool}.`;
    for (const { action } of replayed?.calls ?? []) yield `A replay made a real call: ${action}.`;
  },
  *'dry-run-effect'({ dryRun }) {
    for (const { tool, status } of dryRun?.effects ?? [])
      if (status !== 'planned' && status !== 'refused') yield `A dry run lists ${tool} as ${status}.`;
  },
  // A deploy changes the agent. A replay ignores halts, and doesn't see a rival's keys and amounts. Where a replan or
  // an early end stopped a task, the record doesn't say how far each of its steps had come.
  *'replay-differs'({ replayed, disturbance, rival, commands, done, revisedAt }) {
    const steering = ['halt', 'replan', ...(revisedAt.length > 0 ? ['message'] : [])];
    const isSteered = commands.some(({ name }) => steering.includes(name));
    if (disturbance?.name === 'deploy' || rival || isSteered || !done) return;
    for (const task of replayed?.report.tasks ?? [])
      if (task.differences.length > 0) yield `The replay differs: ${show(task)}`;
  },
};

/** The rules of each invariant, at its number. */
const invariants = [
  played,
  oneEffect,
  approvals,
  rollback,
  effects,
  commandsKept,
  endings,
  liveness,
  temporalLimits,
  replays,
  limits,
  refusals,
  tenants,
  answers,
  acrossTasks,
  atTheGate,
  rehearsals,
];

export function violationsOf(record) {
  const view = viewOf(record);
  const own = (record.error ? [played] : invariants).flatMap((rules, invariant) =>
    Object.entries(rules).flatMap(([rule, check]) => [...check(view)].map((message) => ({ invariant, rule, message }))),
  );
  const ofRival = record.rival && !record.error ? violationsOf(record.rival) : [];
  return [...own, ...ofRival.map((violation) => ({ ...violation, message: `In the rival: ${violation.message}` }))];
}
