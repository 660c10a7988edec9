import type { Mode } from '../../core/plan.js';

/** The model's answers to the questions that decide the mode. */
interface ModeAnswers {
  /** 0 where the model cannot tell. */
  stepCount: number;
  needsTools: boolean;
  stepsKnown: boolean;
  failureCostly: boolean;
  spansDomains: boolean;
}

export interface ModeFacts {
  named?: Mode;
  hasTools: boolean;
  hasTeam: boolean;
  /** What the model's steps amount to. `oneInstruction` is the request itself in other words. */
  steps: 'none' | 'oneInstruction' | 'plan' | 'workOrders';
}

export interface ModeChoice {
  mode: Mode;
  reason: string;
}

const maxStepsForReact = 8;

export function isSmall({ stepCount }: ModeAnswers): boolean {
  return stepCount > 0 && stepCount <= maxStepsForReact;
}

export function chooseMode(answers: ModeAnswers, { named, hasTools, hasTeam, steps }: ModeFacts): ModeChoice {
  const { stepCount, needsTools, stepsKnown, failureCostly, spansDomains } = answers;
  if (named) return { mode: named, reason: 'The caller named the mode.' };
  if (hasTeam && (steps === 'workOrders' || (spansDomains && steps === 'none'))) {
    return { mode: 'team', reason: 'The work spans domains that members of the team cover.' };
  }
  if (failureCostly) return { mode: 'plan', reason: 'A failure would waste earlier work or leave effects behind.' };
  const isPlainAnswer = !needsTools && stepCount > 0 && stepCount < 3;
  if (isPlainAnswer && (steps === 'none' || steps === 'oneInstruction')) {
    return { mode: 'direct', reason: 'It takes under 3 steps and no tool.' };
  }
  if (stepsKnown && steps !== 'none') {
    return { mode: 'plan', reason: 'The steps are known ahead, so a plan is cheaper than a loop.' };
  }
  if (!isSmall(answers)) {
    const size = stepCount > 0 ? `about ${stepCount}` : 'an unknown number of';
    return { mode: 'plan', reason: `It takes ${size} steps.` };
  }
  if (!hasTools) return { mode: 'direct', reason: 'It takes few steps, and there is no tool to use.' };
  const reason = stepCount < 3 ? 'under 3 steps, and may need a tool' : `about ${stepCount} steps, not known ahead`;
  return { mode: 'react', reason: `It takes ${reason}.` };
}
