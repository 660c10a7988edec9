import { describePattern } from '../../agent/memory/match-goal.js';
import { exportTemplate } from '../../agent/memory/use-template.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { type LearnedTemplate, LearnedTemplates, type TemplateStatus } from '../../platform/store/learned-templates.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine, toJson } from '../../platform/terminal/text.js';
import { existingStore } from '../access/store.js';
import { checkAction, describeOwner, matchesOwner, type OwnerOptions } from '../arguments/owner.js';

interface Options extends OwnerOptions {
  name?: string;
  json?: boolean;
}

const meanings: Record<TemplateStatus, string> = {
  active: 'in use; it only reads',
  pending: 'it could write, so it is used only once accepted',
  accepted: 'in use; a person accepted it',
  demoted: 'not in use; a task that ran it failed or needed the planner',
  lapsed: 'not in use; one of its tools has changed',
};

function summaryOf(template: LearnedTemplate): object {
  const { id, agent, principal, context, status, writes, pattern, at } = template;
  return {
    id,
    agent,
    principal,
    context,
    status,
    writes,
    goal: describePattern(pattern),
    at: new Date(at).toISOString(),
  };
}

function lineOf(template: LearnedTemplate): string {
  return `${template.id}  ${template.status.padEnd(8)}  ${describeOwner(template)}: ${oneLine(describePattern(template.pattern))}`;
}

export default async function templates(action: string, id: string | undefined, options: Options): Promise<void> {
  checkAction('templates', action, ['list', 'show', 'accept', 'export', 'remove']);
  const store = await existingStore();
  const table = store && new LearnedTemplates(store);
  if (action === 'list') {
    const chosen = ((await table?.list()) ?? []).filter((template) => matchesOwner(template, options));
    if (options.json) return printJson(chosen.map(summaryOf));
    return chosen.length === 0 ? note('No learned templates.') : print(chosen.map(lineOf).join('\n'));
  }

  if (id === undefined) throw new YnuoError('bad_usage', `Name the template, as in: ynuo templates ${action} ID`);
  const template = await table?.get(id);
  if (!table || !template) {
    throw new YnuoError(
      'unknown_template',
      `There is no learned template ${quote(id)}. "ynuo templates list" shows the IDs.`,
    );
  }
  const { plan, status } = template;
  switch (action) {
    case 'show':
      if (options.json) return printJson({ ...summaryOf(template), plan });
      return print(`${lineOf(template)}\nIt is ${status}: ${meanings[status]}.\n${toJson(plan, 2)}`);
    case 'export':
      return print(toJson(exportTemplate(template, options.name ?? `learned-${id}`), 2));
    case 'accept':
      if (status === 'lapsed') {
        throw new YnuoError('template_lapsed', `A tool of ${id} has changed. Run a like goal to learn it afresh.`);
      }
      await table.setStatus(id, 'accepted');
      return note(`Accepted ${id}. Permissions and approvals still apply to its steps.`);
    default:
      await table.remove(id);
      return note(`Removed ${id}.`);
  }
}
