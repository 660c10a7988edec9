import { memberIds } from '../plans/groups.js';
import { dependenciesOf } from '../plans/references.js';
import { type Lane, laneOf } from '../plans/step-kinds.js';
import { isSatisfied, type StepRecord } from './state.js';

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
  private readonly ready: Record<Lane, Node[]> = {
    read: [],
    write: [],
    instruction: [],
    agent: [],
    wait: [],
    rule: [],
  };
  /** `forEach` steps that have items left to start. */
  private expanding: Node[] = [];

  constructor(records: StepRecord[], isWrite: (tool: string) => boolean) {
    records.forEach((record, place) => {
      const rank = (record.step.priority ?? 3) * records.length + place;
      this.nodes.set(record.step.id, { record, lane: laneOf(record.step, isWrite), rank, unmet: 0, dependents: [] });
    });
    for (const node of this.nodes.values()) {
      const { step, status, turn, items } = node.record;
      if (status === 'running' && items && node.lane !== 'rule') this.expanding.push(node);
      if (step.group !== undefined) for (const id of this.neededBy(node)) this.node(id).dependents.push(node);
      if ((step.group === undefined ? status : status === 'running' && turn) !== 'pending') continue;
      const unmet = this.neededBy(node).filter((id) => !hasEnded(this.record(id)));
      if (step.group === undefined) for (const id of unmet) this.node(id).dependents.push(node);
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

  hasReady(lanes: Lane[]): boolean {
    return lanes.some((lane) => this.ready[lane].length > 0);
  }

  /** Call once when a step has become satisfied. */
  release(stepId: string): void {
    for (const dependent of this.node(stepId).dependents) {
      dependent.unmet -= 1;
      if (dependent.unmet === 0) this.makeReady(dependent.record.step.id);
    }
  }

  /** Call once the group's steps are pending again. */
  beginRound(groupId: string): void {
    for (const id of memberIds(this.record(groupId).step)) {
      const node = this.node(id);
      node.unmet = this.neededBy(node).length;
      if (node.unmet === 0) this.makeReady(id);
    }
  }

  /** Also for a step that was taken, and is pending again. */
  makeReady(stepId: string): void {
    const node = this.node(stepId);
    const lane = this.ready[node.lane];
    lane.splice(lane.findLastIndex((other) => other.rank > node.rank) + 1, 0, node);
  }

  /** Call once when a `forEach` step knows its items. */
  expand(stepId: string): void {
    const node = this.node(stepId);
    if (node.lane !== 'rule' && !this.expanding.includes(node)) this.expanding.push(node);
  }

  /** A started `forEach` step in one of these lanes with an item left to start. */
  nextExpanding(lanes: Lane[]): StepRecord | undefined {
    this.expanding = this.expanding.filter(
      ({ record: { status, items } }) => status === 'running' && items && items.next < items.total,
    );
    const isFree = ({ step, items }: StepRecord): boolean => !step.inOrder || items?.next === items?.done;
    return this.expanding.find((node) => lanes.includes(node.lane) && isFree(node.record))?.record;
  }

  /** Removes and returns the first ready step of these lanes. */
  takeReady(lanes: Lane[]): StepRecord | undefined {
    const [first] = lanes.flatMap((lane) => this.ready[lane].slice(-1)).sort((a, b) => a.rank - b.rank);
    return first && this.ready[first.lane].pop()?.record;
  }

  /** Removes and returns a ready tool step that passes the test. */
  takeToolStep(test: (record: StepRecord) => boolean): StepRecord | undefined {
    for (const lane of [this.ready.read, this.ready.write]) {
      const place = lane.findLastIndex(({ record }) => test(record));
      if (place >= 0) return lane.splice(place, 1)[0]?.record;
    }
    return undefined;
  }

  /** What a step needs from outside its group, the group needs too. */
  private neededBy({ record: { step } }: Node): string[] {
    return dependenciesOf(step).filter((id) => this.record(id).step.group === step.group);
  }

  private node(stepId: string): Node {
    const node = this.nodes.get(stepId);
    if (!node) throw new Error(`A checked plan refers to the missing step "${stepId}".`);
    return node;
  }
}

function hasEnded(record: StepRecord): boolean {
  return record.step.group === undefined
    ? isSatisfied(record)
    : record.turn === 'completed' || record.turn === 'skipped';
}
