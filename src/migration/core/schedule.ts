import { dependenciesOf } from '../../core/plans/references.js';
import { isSatisfied, type StepRecord } from './state.js';
import { type Lane, laneOf } from './step-kinds.js';

interface Node {
  record: StepRecord;
  lane: Lane;
  /** Lower goes first: by priority, then by place in the plan. */
  rank: number;
  unmet: number;
  dependents: Node[];
}

/** Knows which steps can start. It is derived from the records alone, and is built anew whenever they are replaced. */
export class Schedule {
  private readonly nodes = new Map<string, Node>();
  /** Each lane's next step is its last. */
  private readonly ready: Record<Lane, Node[]> = { read: [], write: [], instruction: [], agent: [], wait: [] };
  /** `forEach` steps that have items left to start. */
  private expanding: Node[] = [];

  constructor(records: StepRecord[], isWrite: (tool: string) => boolean) {
    records.forEach((record, place) => {
      const rank = (record.step.priority ?? 3) * records.length + place;
      this.nodes.set(record.step.id, { record, lane: laneOf(record.step, isWrite), rank, unmet: 0, dependents: [] });
    });
    for (const node of this.nodes.values()) {
      if (node.record.status === 'running' && node.record.items) this.expanding.push(node);
      if (node.record.status !== 'pending') continue;
      const unmet = dependenciesOf(node.record.step).filter((id) => !isSatisfied(this.record(id)));
      for (const id of unmet) this.node(id).dependents.push(node);
      node.unmet = unmet.length;
      if (node.unmet === 0) this.ready[node.lane].push(node);
    }
    for (const lane of Object.values(this.ready)) lane.sort((a, b) => b.rank - a.rank);
  }

  record(stepId: string): StepRecord {
    return this.node(stepId).record;
  }

  lane(stepId: string): Lane {
    return this.node(stepId).lane;
  }

  /** Call once when a step has become satisfied. */
  release(stepId: string): void {
    for (const dependent of this.node(stepId).dependents) {
      dependent.unmet -= 1;
      if (dependent.unmet > 0) continue;
      const lane = this.ready[dependent.lane];
      lane.splice(lane.findLastIndex((other) => other.rank > dependent.rank) + 1, 0, dependent);
    }
  }

  /** Call once when a `forEach` step knows its items. */
  expand(stepId: string): void {
    this.expanding.push(this.node(stepId));
  }

  /** A started `forEach` step in one of these lanes with an item left to start. */
  nextExpanding(lanes: Lane[]): StepRecord | undefined {
    this.expanding = this.expanding.filter(
      ({ record: { status, items } }) => status === 'running' && items && items.next < items.total,
    );
    return this.expanding.find((node) => lanes.includes(node.lane))?.record;
  }

  /** Removes and returns the first ready step of these lanes. */
  takeReady(lanes: Lane[]): StepRecord | undefined {
    const [first] = lanes.flatMap((lane) => this.ready[lane].slice(-1)).sort((a, b) => a.rank - b.rank);
    return first && this.ready[first.lane].pop()?.record;
  }

  private node(stepId: string): Node {
    const node = this.nodes.get(stepId);
    if (!node) throw new Error(`A checked plan refers to the missing step "${stepId}".`);
    return node;
  }
}
