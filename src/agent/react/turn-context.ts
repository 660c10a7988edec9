import type { TurnRequest } from '../../core/contracts/judgement.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { recall } from '../memory/recall.js';
import { AnswerForm } from './answer.js';
import { AnswerStream } from './answer-stream.js';
import type { Segment } from './context/segments.js';
import { needOf, openingOf } from './initial-segments.js';
import { shortlist, Toolbox } from './toolbox.js';
import { Transcript } from './transcript.js';
import { type Answering, hear, type Start, type StepState, type TurnRecord } from './turns.js';

/** All that one turn works with. */
export interface Desk {
  task: TaskContext;
  request: TurnRequest;
  /** This turn's own copy, which it changes and hands on. */
  state: StepState;
  answering: Answering;
  transcript: Transcript;
  segments: Segment[];
  toolbox: Toolbox;
  form: AnswerForm;
  /** Present where someone listens to this step's answer. */
  stream?: AnswerStream;
}

export async function openDesk(task: TaskContext, request: TurnRequest): Promise<Desk> {
  const { artifacts } = task.store;
  const last = request.previous ? await artifacts.get<TurnRecord>(request.previous) : undefined;
  const answering = await hear(task, request, last);
  const state = last ? { ...last.state } : await firstState(task, request, answering);
  state.callFailed ||= request.outcomes.some(({ kind }) => kind === 'failed');
  const start = await artifacts.get<Start>(state.start);

  const output = request.isAnswer ? task.agent.definition.output : undefined;
  const form = new AnswerForm(request.step, await task.stepBindings(request), output);
  const isHeard = request.isAnswer && !output && task.runtime.onAnswerText;
  return {
    task,
    request,
    state,
    answering,
    transcript: new Transcript(task, last, answering),
    segments: await openingOf(task, request, start, form.describe()),
    toolbox: new Toolbox(task, request, start, state),
    form,
    stream: isHeard ? new AnswerStream(task, last?.answered === true && !last.feedback) : undefined,
  };
}

async function firstState(task: TaskContext, request: TurnRequest, { deviations }: Answering): Promise<StepState> {
  const need = await needOf(task, request);
  const { goal, root } = task.record;
  const recalled = await recall(task, need === goal ? goal : `${goal}\n${need}`.trim());
  const start: Start = { recalled, deviations, ...(await shortlist(task, request, need)) };
  return {
    start: await task.store.artifacts.put(root, start),
    turns: 0,
    calls: 0,
    found: [],
    callFailed: false,
    mistakes: 0,
    refusedAnswers: 0,
    jsonProtocol: false,
    folded: 0,
    summarised: 0,
  };
}
