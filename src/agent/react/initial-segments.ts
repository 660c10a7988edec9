import type { TurnRequest } from '../../core/contracts/model-activities.js';
import { formatPath } from '../../core/field-paths.js';
import { asText, clip, type Json } from '../../core/json.js';
import { isModeStep } from '../../core/plans/plan.js';
import { mentionsItem, splitReferences, stepsReferencedBy } from '../../core/plans/references.js';
import { describeUnavailable } from '../../define/agents/available-tools.js';
import { type Bindings, Resolver } from '../../platform/expressions/resolve.js';
import { type AttachmentPrompt, attachmentsTitle } from '../../runtime/prompts/attachments.js';
import { laterMessagesTitle, whatUserSaid } from '../../runtime/prompts/sections.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { Segment } from './context/segments.js';
import type { StepSetup } from './turn-record.js';

type Part = Segment['parts'][number];

/** A caller's value up to this length is shown inline. A longer one becomes a data block, which can be cut. */
const maxInlineChars = 2_000;
/** A number or an ID is shown inline: it reads better there, and is too short to carry an injected instruction. */
const plainWord = /^[\w.@+/:-]{1,40}$/;
const latestDeviations = 3;

/** Builds the first user message of a step: the goal, memory, required results and the instruction. */
export async function buildInitialSegments(
  task: TaskContext,
  request: TurnRequest,
  { recalled, deviations }: StepSetup,
  answerRules: string | undefined,
  attached: AttachmentPrompt,
): Promise<Segment[]> {
  const { goal, inputs, order } = task.record;
  const { brief } = request.background;
  const { messages, answers } = whatUserSaid(task, request.background.answers);
  const whole = isModeStep(request.step);
  const segments: Segment[] = [];
  const add = (type: Segment['type'], heading: string, part: Part | undefined): void => {
    if (part) segments.push({ type, parts: [heading, part] });
  };

  add('preference', 'Earlier in this session:\n', listed('session', recalled.session));
  add('preference', 'Notes from earlier tasks:\n', listed('notes', recalled.notes));
  add('result', `${attachmentsTitle}:\n`, listed('attachments', attached.list));
  for (const text of attached.texts) add('result', `The text of ${text.handle}:\n`, text);
  add('goal', whole ? '' : "The user's goal: ", goal);
  if (whole && Object.keys(inputs).length > 0) add('goal', 'Inputs:\n', await callerValue(task, 'inputs', inputs));
  add('goal', `${laterMessagesTitle}:\n`, await callerValue(task, 'messages', bullets(messages)));
  add('goal', 'Constraints:\n', bullets(brief?.constraints ?? []));
  const answered = bullets(answers.map(({ question, answer }) => `${question}\n  Answer: ${asText(answer)}`));
  add('goal', 'A person answered:\n', await callerValue(task, 'answers', answered));

  const writes = order?.writesDone.map(({ tool, args, output }) => {
    return `${tool} ${clip(asText(args), 1_000)} -> ${clip(asText(output), 500)}`;
  });
  add('result', 'These writes are already done. Do not make them again:\n', listed('writes', writes ?? []));
  add('reflection', 'An earlier result was refused for these reasons:\n', listed('findings', order?.findings ?? []));

  if (!whole) segments.push(...(await stepSegments(task, request)));
  add('reflection', 'What went wrong before:\n', deviations.slice(-latestDeviations).join('\n\n'));
  add('plan', '', describeUnavailable(task.agent));
  add('plan', '', answerRules);
  return segments;
}

/** The step's instruction as plain text, for looking up tools and notes. */
export async function searchQueryOf(task: TaskContext, request: TurnRequest): Promise<string> {
  if (isModeStep(request.step)) return task.record.goal;
  const { parts } = await instructionOf(task, request, await task.stepBindings(request));
  // A quoted result would drown the instruction's own words.
  return parts.map((part) => (typeof part === 'string' ? part : ` ${clip(part.text, 200)} `)).join('');
}

async function stepSegments(task: TaskContext, request: TurnRequest): Promise<Segment[]> {
  const bindings = await task.stepBindings(request);
  const { parts, quoted } = await instructionOf(task, request, bindings);
  const results = [...new Set(request.step.requires)]
    .filter((id) => !quoted.has(`steps.${id}`))
    .map((id): Segment => {
      const text = asText(bindings.steps.get(id));
      return { type: 'result', parts: [`The result of step "${id}":\n`, { handle: `steps.${id}`, text }] };
    });
  if (bindings.item !== undefined && !quoted.has('item')) {
    const text = asText(await task.redactor.mask(bindings.item));
    results.push({ type: 'result', parts: ['The item to work on:\n', { handle: 'item', text }] });
  }
  return [...results, { type: 'plan', parts: ['Your step: ', ...parts] }];
}

/** Resolves the references one by one, because what comes from a step is data even in the middle of an instruction. */
async function instructionOf(
  task: TaskContext,
  { step }: TurnRequest,
  bindings: Bindings,
): Promise<{ parts: Part[]; quoted: Set<string> }> {
  const parts: Part[] = [];
  const quoted = new Set<string>();
  const itemIsData = step.group !== undefined || stepsReferencedBy(step.forEach).length > 0;
  const resolver = new Resolver(bindings);
  for (const reference of splitReferences(step.instruction)) {
    if (typeof reference === 'string') {
      parts.push(reference);
      continue;
    }
    const { text: piece, root, path } = reference;
    const handle = root === 'expr' ? clip(piece.slice(2, -2).trim(), 300) : formatPath([root, ...path]);
    const isData = stepsReferencedBy(piece).length > 0 || (itemIsData && mentionsItem(piece));
    const value = resolver.resolvePart(piece);
    const text = asText(value);
    const part = isData ? (plainWord.test(text) ? text : { handle, text }) : await callerValue(task, handle, value);
    if (typeof part === 'string') parts.push(part);
    else parts.push(...(quoted.has(handle) ? [`"${handle}" above`] : ['\n', part, '\n']));
    quoted.add(handle);
  }
  return { parts, quoted };
}

async function callerValue(task: TaskContext, handle: string, value: Json): Promise<Part> {
  const text = asText(value);
  // Masked before it can be cut, since half of a secret would not be recognised.
  return text.length <= maxInlineChars ? text : { handle, text: asText(await task.redactor.mask(value)) };
}

function listed(handle: string, lines: string[]): Part | undefined {
  return lines.length > 0 ? { handle, text: bullets(lines) } : undefined;
}

function bullets(lines: string[]): string {
  return lines.map((line) => `- ${line}`).join('\n');
}
