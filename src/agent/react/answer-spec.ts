import { asText, clip, type Json } from '../../core/json.js';
import type { AcceptanceRules, InstructionStep } from '../../core/plans/plan.js';
import { stepsReferencedBy } from '../../core/plans/references.js';
import { criterionOf } from '../../core/plans/step-kinds.js';
import { checkAcceptance, rulesOf } from '../../platform/expressions/acceptance.js';
import { type Bindings, resolveReferences } from '../../platform/expressions/resolve.js';
import { readJson } from '../../platform/model/read-json.js';
import type { Redactor } from '../../platform/redaction/redactor.js';
import {
  decodeJson,
  dropOptionalNulls,
  type JsonSchema,
  type Schema,
  toJsonSchema,
} from '../../platform/schemas/schema.js';
import { validateMasked } from '../../runtime/parse-masked.js';

/** The requirements on a step's answer: its acceptance rules and, for the task's answer, the output schema. */
export class AnswerSpec {
  /** The answer is read as JSON, and not passed on as text. */
  readonly isJson: boolean;
  readonly schema?: JsonSchema;
  private readonly rules: AcceptanceRules;
  private readonly criterion?: string;

  constructor(
    step: InstructionStep,
    bindings: Bindings,
    private readonly output?: Schema,
  ) {
    const rules = rulesOf(step, bindings);
    this.rules = rules;
    // A criterion that quotes results is left to the judge, who can fence them.
    const criterion = criterionOf(step);
    if (criterion && stepsReferencedBy(criterion).length === 0) {
      this.criterion = clip(asText(resolveReferences(criterion, bindings)), 2_000);
    }
    this.schema = output && toJsonSchema(output, 'input');
    this.isJson = this.schema ? this.schema.type !== 'string' : Boolean(rules.required?.length) || 'status' in rules;
  }

  /** The requirements in words, so that the model need not learn them from a refusal. */
  describe(): string | undefined {
    const { required = [], status, minLength, maxLength, contains, noMarkup } = this.rules;
    const quote = (values: Json): string =>
      [values]
        .flat()
        .map((value) => JSON.stringify(value))
        .join(', ');
    const schema = this.schema && JSON.stringify(this.schema);
    const requirements = [
      this.isJson && 'be JSON alone, with no words around it',
      schema && `${this.isJson ? 'fit' : 'be plain text that fits'} this JSON Schema: ${schema}`,
      required.length > 0 && `have the fields ${quote(required)}`,
      status !== undefined && `have a "status" field, which is one of ${quote(status)}`,
      minLength !== undefined && `have a length of at least ${minLength} characters`,
      maxLength !== undefined && `have a length of at most ${maxLength} characters`,
      contains !== undefined && `contain ${quote(contains)}`,
      noMarkup && 'have no HTML tags or template braces',
      this.criterion && `meet this criterion: ${this.criterion}`,
    ].filter(Boolean);
    return requirements.length > 0
      ? `The final answer must:\n${requirements.map((text) => `- ${text}`).join('\n')}`
      : undefined;
  }

  async check(
    text: string,
    redactor: Redactor,
  ): Promise<{ ok: true; value: Json } | { ok: false; problems: string[] }> {
    const read = this.isJson ? readJson(text) : { ok: true as const, value: text };
    if (!read.ok) return { ok: false, problems: [read.problem] };
    const value = this.output ? await decodeJson(this.output, dropOptionalNulls(this.output, read.value)) : read.value;
    const validated = this.output && (await validateMasked(redactor, this.output, value));
    const problems = [
      ...(validated?.ok === false ? validated.problems : []),
      ...checkAcceptance(await redactor.mask(this.rules), value, await redactor.revealer()),
    ];
    return problems.length > 0 ? { ok: false, problems } : { ok: true, value };
  }
}
