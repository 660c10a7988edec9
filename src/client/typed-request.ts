// The fields of a request that an agent types, where the request names the agent by its definition.
import type { Json } from '../core/json.js';
import type { JsonObjectLike } from '../core/json-like.js';
import type { Agent } from '../define/agents/agent.js';
import type { Unparsed } from '../define/tools/tool.js';
import type { Schema } from '../platform/schemas/schema.js';

/** `Given` is the type of the caller's own `context`. Nothing checks a typed one at run time, so it is required. */
export type TypedRequest<Options, Output extends Schema, Context, Given> = Omit<
  Options,
  'agent' | 'context' | 'inputs'
> & {
  agent?: string | Agent<Output, Schema, Context>;
} & (unknown extends Context ? { context?: JsonObjectLike<Given> } : { context: NoInfer<Context> & object });

/** A template's defaults may fill in what the request leaves out. */
export type TypedInputs<Input extends Schema, Given> = {
  agent?: string | { name: string; input?: Input } | { name: string };
} & (
  | { inputs?: InputsFor<Input, Given, AsSent<Unparsed<Input>>> }
  | { template: string; inputs?: InputsFor<Input, Given, Partial<AsSent<Unparsed<Input>>>> }
);

/** A value whose keys are unknown, such as a parsed request body, is left to the schema's check at run time. */
type InputsFor<Input extends Schema, Given, Typed> =
  unknown extends Unparsed<Input>
    ? JsonObjectLike<Given>
    : string extends keyof Given
      ? JsonObjectLike<Given>
      : Typed & object;

/** A Date and a BigInt travel as text. */
type AsSent<T> = T extends Json
  ? T
  : T extends Date
    ? Date | string
    : T extends bigint
      ? string | number
      : unknown extends T
        ? T
        : { [Key in keyof T]: AsSent<T[Key]> };
