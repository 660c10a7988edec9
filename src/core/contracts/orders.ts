import type { Json, JsonObject } from '../json.js';
import type { Taint } from '../plans/taint.js';
import type { GuardedStep } from './calls.js';

export interface Budget {
  /** The task that the budget covers, with its sub-agents. */
  path: string;
  maxTokens?: number;
  maxCost?: number;
}

/** What a controller hands down with a work order. */
export interface Lineage {
  parentId: string;
  /** The key of the controller's record, from which the sub-agent inherits. */
  parent: string;
  /** The steps that led here, each closed by a slash. The root task's path is empty. */
  path: string;
  /** The artifact with the order's instruction, inputs and notes. */
  order: string;
  /** What has shaped the order. Formats 1 and 2 said only whether anything `untrusted` had. */
  taint?: Taint;
  untrusted?: boolean;
  guards?: GuardedStep[];
  /** A model chose the order. */
  byModel?: boolean;
  /** How many of the user's messages had been seen when the order was chosen. */
  messagesSeen?: number;
}

export interface WorkOrderInput {
  goal: string;
  inputs?: JsonObject;
  /** For a temporary sub-agent: the only tools that it may use. */
  tools?: string[];
  /** The path of all orders of this step, this one's earlier sub-agents included. */
  stepPath: string;
  /** Writes that earlier sub-agents of this order made. */
  writesDone: { tool: string; args: Json; output: Json }[];
  /** An observer's findings on an earlier result. */
  findings: string[];
  /** What the rules of each controller were, from the root down, for a worker that lacks its agent. */
  controllers?: { hasPolicy?: boolean; caps?: ModelCap[] }[];
}

/** An agent's cap on what its models take, for one task's value of `by`. `per` is in milliseconds. */
export interface ModelCap {
  scope: string;
  name: string;
  unit: 'cost' | 'tokens';
  max: number;
  per?: number;
}

export interface PreparedOrder {
  /** A short digest of the root and the step's path, for an ID that would be too long with their names. */
  key: string;
  agent: string;
  taskType: string;
  taskQueue: string;
  /** The artifact with its `WorkOrderInput`. */
  order: string;
  summary: string;
  /** How many other sub-agents could take it over. */
  alternatives: number;
}

export interface OrderCheck {
  workflowId: string;
  taskQueue: string;
  /** For how many milliseconds its work may go untaken. Default: without limit. */
  unservedFor?: number;
  /** The controller is ending, so a sub-agent that has yet to begin is not waited for. */
  isUnwanted?: boolean;
}
