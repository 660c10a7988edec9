import { checkAcceptance, criterionOf } from '../core/acceptance.js';
import type { Json } from '../core/json.js';
import type { InstructionStep } from '../core/plan.js';
import { readJson } from '../model/read-json.js';
import { dropOptionalNulls, toJsonSchema, validate } from '../tools/schema.js';
import type { Schema } from '../tools/tool.js';

/** What a step's answer must be. */
export class AnswerForm {
  /** The answer is read as JSON, and not passed on as text. */
  readonly isJson: boolean;

  constructor(
    private readonly step: InstructionStep,
    private readonly output?: Schema,
  ) {
    const { required = [], status } = this.rules;
    this.isJson = output
      ? toJsonSchema(output, 'input').type !== 'string'
      : required.length > 0 || status !== undefined;
  }

  /** The demands in words, so that the model need not learn them from a refusal. */
  describe(): string | undefined {
    const { required = [], status, minLength, maxLength, contains, noMarkup } = this.rules;
    const criterion = criterionOf(this.step);
    const quote = (values: Json): string =>
      [values]
        .flat()
        .map((value) => JSON.stringify(value))
        .join(', ');
    const schema = this.output && JSON.stringify(toJsonSchema(this.output, 'input'));
    const demands = [
      this.isJson && 'be JSON alone, with no words around it',
      schema && `${this.isJson ? 'fit' : 'be plain text that fits'} this JSON Schema: ${schema}`,
      required.length > 0 && `have the fields ${quote(required)}`,
      status !== undefined && `have a "status" field, which is one of ${quote(status)}`,
      minLength !== undefined && `have a length of at least ${minLength} characters`,
      maxLength !== undefined && `have a length of at most ${maxLength} characters`,
      contains !== undefined && `contain ${quote(contains)}`,
      noMarkup && 'have no HTML tags or template braces',
      criterion && `meet this criterion: ${criterion}`,
    ].filter(Boolean);
    return demands.length > 0 ? `The final answer must:\n${demands.map((text) => `- ${text}`).join('\n')}` : undefined;
  }

  async check(text: string): Promise<{ ok: true; value: Json } | { ok: false; problems: string[] }> {
    const read = this.isJson ? readJson(text, { cutOff: false }) : { ok: true as const, value: text };
    if (!read.ok) return { ok: false, problems: [read.problem] };
    const value = this.output ? dropOptionalNulls(this.output, read.value) : read.value;
    const validated = this.output && (await validate(this.output, value));
    const problems = [
      ...(validated?.ok === false ? validated.problems : []),
      ...checkAcceptance(this.step.acceptance, value),
    ];
    return problems.length > 0 ? { ok: false, problems } : { ok: true, value };
  }

  private get rules(): Exclude<InstructionStep['acceptance'], string | undefined> {
    return typeof this.step.acceptance === 'object' ? this.step.acceptance : {};
  }
}
