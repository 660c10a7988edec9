import type { JsonObject } from '../../core/json.js';
import type { Plan, Step } from '../../core/plans/plan.js';
import type { Tool } from '../tools/tool.js';

/** What a plan is checked against. */
export interface PlanContext {
  /** The tools that the plan may use. */
  tools: Map<string, Tool>;
  /** Tools that exist but may not be used, each with the reason. */
  forbidden?: Map<string, string>;
  /** For a name that may belong to a source that is down: why it is, and whether a step may call the tool even so. */
  unavailable?(name: string): { reason: string; mayCall: boolean } | undefined;
  /** With `'self'` where temporary sub-agents are allowed. */
  agents: string[];
  /** Without them, references to inputs go unchecked. */
  inputs?: JsonObject;
  author: 'caller' | 'model';
  /** The finished steps of a plan that is being revised. They may be referred to, and their IDs are taken. */
  kept?: Step[];
  hasModel?: boolean;
  /** For a plan that is otherwise sound: the calls that a rule is certain to refuse. */
  checkRules?(plan: Plan, kept: Step[]): Promise<PlanProblem[]>;
}

export interface PlanProblem {
  stepId?: string;
  /** Whole sentences, which name the step. */
  message: string;
  /** Of the rule that refuses the step, if that is the problem. */
  code?: string;
}
