import type { ModelActivities } from '../../core/contracts/model-activities.js';
import { asText, type Json } from '../../core/json.js';
import { tokensOfFiles } from '../../platform/model/files.js';
import { tokensUpTo } from '../../platform/model/shorten.js';
import { attachmentSections } from '../../runtime/attachment-prompt.js';
import { promptRoom } from '../../runtime/fit-prompt.js';
import { instructionsFor } from '../../runtime/instructions.js';
import { languageRule } from '../../runtime/language.js';
import { requestSections, stepPurpose } from '../../runtime/prompt-sections.js';
import { cutGap, type Notes, notesHeading, readInParts } from '../../runtime/read-in-parts.js';
import type { Prompt, Section } from '../../runtime/render-prompt.js';
import { imagesIn } from '../../runtime/shown-files.js';
import { lineOf } from '../../runtime/split-into-parts.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { evidenceSection, evidenceUnder } from '../observer/evidence.js';
import { finalizerPrompt } from './finalizer-prompt.js';
import { showBackground, stepResults } from './step-results.js';

export type AnswerRequest = Parameters<ModelActivities['writeAnswer']>[0];

/** However large the window, the steps that the answer does not draw on take no more than this. */
const maxBackgroundTokens = 24_000;
const minResultTokens = 200;

/** The finalizer's prompt. Results that don't fit are first read in parts, and `onGap` hears of any that are left out. */
export async function answerPrompt(
  task: TaskContext,
  input: AnswerRequest,
  planOutput: Json | undefined,
  onGap: (gap: string) => void,
): Promise<{ prompt: Prompt; notes?: Notes }> {
  const { redo, goals = [], position } = input;
  const { output } = task.agent.definition;
  const system = finalizerPrompt({
    structured: output !== undefined,
    redo: redo !== undefined,
    hasGoals: goals.length > 1,
    language: languageRule(task.record.goal),
  });
  const opening: Section = { title: "The agent's instructions", value: instructionsFor(task) };
  const request: Section[] = [
    { title: 'Findings', value: redo?.findings ?? task.record.order?.findings },
    { title: 'Inputs', value: task.record.inputs, maxTokens: 500 },
    { title: 'Goals', value: goals.map(({ id, text }) => `${id}: ${text}`).join('\n') },
    ...requestSections(task, input.background),
  ];
  const earlier = redo && (await task.load(redo.answer));
  const attached = await attachmentSections(task, 'executor');
  const closing = [
    ...attached,
    failuresSection(input),
    { title: 'Refused answer', value: earlier, data: true },
    ...request,
  ];
  const room = await promptRoom(task, 'executor', { system, sections: [opening, ...closing] });

  const results = await stepResults(task, input, planOutput);
  const material = results.material.filter(({ value }) => !redo || value !== earlier);
  const background = showBackground(results, maxBackgroundTokens);
  // The results come first. The background keeps up to a quarter of the room, and so does a rewrite's evidence.
  const kept = Math.min(tokensUpTo(background, room), room / 4) + (redo ? room / 4 : 0);
  const tokens = Math.max(minResultTokens, Math.floor(room - kept) - 200);
  const whole = material.map(lineOf).join('\n');
  const caller = { role: 'executor', position, purpose: 'answer' } as const;
  const notes =
    tokensUpTo(whole, tokens) > tokens
      ? await readInParts(task, { caller, purpose: [opening, ...request], results: material, tokens })
      : undefined;
  notes?.gaps.forEach(onGap);

  const shown = notes?.text ?? whole;
  const spare = Math.max(0, room - 200 - Math.min(tokens, tokensUpTo(shown, tokens)));
  const images = imagesIn([whole], spare / 2);
  const left = spare - tokensOfFiles(images);
  const maxTokens = Math.floor(redo ? left / 2 : left);
  const evidence =
    redo && evidenceSection(await evidenceUnder(task, task.record.path), asText([redo.findings, earlier]));
  const sections: Section[] = [
    opening,
    {
      title: 'Finished steps',
      value: background || undefined,
      data: true,
      maxTokens,
      shorten: (share) => showBackground(results, share),
    },
    {
      title: notes ? notesHeading : 'Results',
      value: shown || undefined,
      data: true,
      onCut: () => onGap(cutGap),
      files: images,
    },
    { title: 'Say in the answer', value: notes?.gaps.join(' ') },
    ...(evidence ? [{ ...evidence, maxTokens }] : []),
    ...closing,
  ];
  return { prompt: { system, sections }, notes };
}

function failuresSection({ steps }: AnswerRequest): Section {
  const failed = steps
    .filter(({ status, error }) => error || status === 'failed' || status === 'unknown')
    .map(({ step, status, error }) => ({
      step: step.id,
      aim: stepPurpose(step),
      status: status === 'completed' ? 'failed in part' : status,
      error: error?.message,
    }));
  return { title: 'Steps that failed', value: failed.length > 0 ? failed : undefined, data: true, maxTokens: 1_000 };
}
