import type { InstructionStep, Plan, Step } from './plan.js';

const modeStep: InstructionStep = { id: 'answer', instruction: 'Achieve the goal.' };

/** `direct` and `react` are plans of one step, which differ only in whether it has tools. */
export function planForMode(mode: 'direct' | 'react'): Plan {
  return { steps: [mode === 'direct' ? { ...modeStep, tools: [] } : modeStep] };
}

export function isModeStep(step: Step): boolean {
  return step.id === modeStep.id && 'instruction' in step && step.instruction === modeStep.instruction;
}
