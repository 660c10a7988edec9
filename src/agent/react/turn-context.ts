import type { TurnRequest } from '../../core/contracts/model-activities.js';
import type { ShownFile } from '../../platform/model/messages.js';
import { attachmentPrompt } from '../../runtime/prompts/attachments.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { AnswerStream } from '../answer/answer-stream.js';
import { recall } from '../memory/recall.js';
import { AnswerSpec } from './answer-spec.js';
import type { Segment } from './context/segments.js';
import { buildInitialSegments, searchQueryOf } from './initial-segments.js';
import { shortlist, Toolbox } from './toolbox.js';
import { Transcript } from './transcript.js';
import {
  collectTurnInput,
  failureAfter,
  type StepSetup,
  type StepState,
  type TurnInput,
  type TurnRecord,
} from './turn-record.js';

/** All that one turn works with. */
export interface TurnContext {
  task: TaskContext;
  request: TurnRequest;
  /** This turn's own copy, which it changes and hands on. */
  state: StepState;
  input: TurnInput;
  transcript: Transcript;
  segments: Segment[];
  /** The attached images and PDFs that the model is shown. */
  files: ShownFile[];
  toolbox: Toolbox;
  answerSpec: AnswerSpec;
  /** Present if this step's answer is the task's answer, and anyone can listen to it. */
  stream?: AnswerStream;
}

export async function loadTurnContext(task: TaskContext, request: TurnRequest): Promise<TurnContext> {
  const { artifacts } = task.store;
  const last = request.previous ? await artifacts.get<TurnRecord>(request.previous) : undefined;
  const input = await collectTurnInput(task, request, last);
  const state = last ? { ...last.state } : await firstState(task, request, input);
  state.messages = task.messages.length || undefined;
  state.failure = failureAfter(task, state.failure, last, request.outcomes);
  const start = await artifacts.get<StepSetup>(state.start);

  const output = request.step.output ?? (request.isAnswer ? task.agent.definition.output : undefined);
  const answerSpec = new AnswerSpec(request.step, await task.stepBindings(request), output);
  const isStreamed = request.isAnswer && !output && (task.record.path === '' || task.runtime.onAnswerText);
  const attached = await attachmentPrompt(task, 'executor');
  return {
    task,
    request,
    state,
    input,
    transcript: new Transcript(task, last, input),
    segments: await buildInitialSegments(task, request, start, answerSpec.describe(), attached),
    files: attached.files,
    toolbox: new Toolbox(task, request, start, state),
    answerSpec,
    stream: isStreamed ? new AnswerStream(task, last?.answered === true && !last.feedback) : undefined,
  };
}

async function firstState(task: TaskContext, request: TurnRequest, { deviations }: TurnInput): Promise<StepState> {
  const need = await searchQueryOf(task, request);
  const { goal, root } = task.record;
  const recalled = await recall(task, need === goal ? goal : `${goal}\n${need}`.trim());
  const start: StepSetup = { recalled, deviations, ...(await shortlist(task, request, need)) };
  return {
    start: await task.store.artifacts.put(root, start),
    turns: 0,
    calls: 0,
    found: [],
    mistakes: 0,
    refusedAnswers: 0,
    jsonProtocol: false,
    folded: 0,
    summarised: 0,
  };
}
