import type { TurnRequest } from '../../core/contracts/model-activities.js';
import type { Tool } from '../../define/tools/tool.js';
import type { ToolOffer } from '../../platform/model/messages.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { chooseTools, findMoreTools } from '../routing/choose-tools.js';
import { offerTool } from '../routing/describe-tool.js';
import { type BuiltIn, builtInOffer } from './executor-prompt.js';
import type { StepSetup, StepState } from './turn-record.js';

// Together with a shortlist and the built-in tools, both stay under the 128 tools that providers take.
const maxListed = 64;
const maxFound = 30;

function allowedTools(task: TaskContext, { step, background }: TurnRequest): Tool[] {
  return task.offeredTools(background.droppedTools).filter(({ name }) => step.tools?.includes(name) ?? true);
}

export async function shortlist(
  task: TaskContext,
  request: TurnRequest,
  need: string,
): Promise<Pick<StepSetup, 'tools' | 'partial'>> {
  const { step, position } = request;
  const allowed = allowedTools(task, request);
  const { tools, partial } =
    step.tools && allowed.length <= maxListed
      ? { tools: allowed, partial: false }
      : await chooseTools(task, { tools: allowed, need, position, stepId: step.id });
  return { tools: tools.map(({ name }) => name), partial };
}

/** The tools of one turn: the user's, and the built-in ones. */
export class Toolbox {
  /** The step has no tools, so it is a plain model call. */
  readonly isEmpty: boolean;
  private readonly allowed: Tool[];

  constructor(
    private readonly task: TaskContext,
    request: TurnRequest,
    private readonly start: StepSetup,
    private readonly state: StepState,
  ) {
    this.allowed = allowedTools(task, request);
    this.isEmpty = start.tools.length === 0 && !start.partial;
  }

  /** A built-in tool's name, prefixed if the agent has a tool of the same name. */
  nameOf(builtIn: BuiltIn | 'final_answer'): string {
    let name: string = builtIn;
    while (this.task.agent.tools.has(name)) name = `ynuo_${name}`;
    return name;
  }

  /** The same in every turn, unless the model finds more: a change would void the provider's prompt cache. */
  offers(): ToolOffer[] {
    if (this.isEmpty) return [];
    const builtIns: BuiltIn[] = this.start.partial
      ? ['read_result', 'find_tools', 'give_up']
      : ['read_result', 'give_up'];
    return [
      ...this.allowed.filter((tool) => this.isChosen(tool)).map(offerTool),
      ...builtIns.map((builtIn) => builtInOffer(builtIn, this.nameOf(builtIn))),
    ];
  }

  /** Puts the best matches on offer from the next turn. */
  async find(query: string): Promise<Tool[]> {
    const tools = await findMoreTools(this.task, { tools: this.allowed.filter((tool) => !this.isChosen(tool)), query });
    this.state.found = [...this.state.found, ...tools.map(({ name }) => name)].slice(-maxFound);
    return tools;
  }

  private isChosen({ name }: Tool): boolean {
    return this.start.tools.includes(name) || this.state.found.includes(name);
  }
}
