// A task's questions as MCP's forms, and the replies to those forms as answers.
import { CLIENT_CAPABILITIES_META_KEY, type ServerContext } from '@modelcontextprotocol/server';
import type { Task } from '../../client/index.js';
import { hasCode } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { TaskStatus } from '../../core/task.js';
import type { CallerTasks } from './caller-tasks.js';
import { answerQuestion } from './commands.js';

interface Form {
  method: 'elicitation/create';
  params: {
    message: string;
    requestedSchema: { type: 'object'; properties: { answer: { type: 'string'; title: string } }; required: string[] };
  };
}

const maxFormsAtOnce = 20;

/** From 2026-07-28 on, each request carries its client's capabilities. Before that, they came with `initialize`. */
export function capabilitiesIn({ mcpReq }: ServerContext): unknown {
  return mcpReq.envelope && Reflect.get(mcpReq.envelope, CLIENT_CAPABILITIES_META_KEY);
}

/** A client that names no mode of elicitation takes forms. */
export function takesForms(capabilities: unknown): boolean {
  const modes = isObject(capabilities) ? capabilities.elicitation : undefined;
  return isObject(modes) && (modes.form !== undefined || modes.url === undefined);
}

/** A form for each open question, by the question's ID. No other kind of wait ever gets one. */
export function formsFor({ waitingFor }: TaskStatus): Record<string, Form> {
  const forms = waitingFor.flatMap((wait) => (wait.kind === 'question' ? [[wait.id, formFor(wait.question)]] : []));
  return Object.fromEntries(forms.slice(0, maxFormsAtOnce));
}

function formFor(message: string): Form {
  const properties = { answer: { type: 'string' as const, title: 'Answer' } };
  return {
    method: 'elicitation/create',
    params: { message, requestedSchema: { type: 'object', properties, required: ['answer'] } },
  };
}

/** Returns whether every reply held an answer. A form that was declined or left empty leaves its question open. */
export async function applyReplies(task: Task, replies: Record<string, unknown>, by: CallerTasks): Promise<boolean> {
  const entries = Object.entries(replies);
  let answered = 0;
  for (const [id, reply] of entries.slice(0, maxFormsAtOnce)) {
    const answer = isObject(reply) && reply.action === 'accept' && isObject(reply.content) && reply.content.answer;
    if (typeof answer !== 'string' || answer.trim() === '') continue;
    answered += 1;
    await answerQuestion(task, id, answer, by).catch((error) => {
      // While the form was open, the question may have expired or been answered elsewhere.
      if (!hasCode(error, 'unknown_request') && !hasCode(error, 'task_ended')) throw error;
    });
  }
  return answered > 0 && answered === entries.length;
}
