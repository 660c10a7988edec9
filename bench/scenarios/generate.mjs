import { seeded } from '../support/random.mjs';
import { commands } from './commands.mjs';
import { faults } from './faults.mjs';
import { slips } from './model.mjs';
import { callsOf, stepKinds } from './steps.mjs';
import { toolIn, tools } from './tools.mjs';

export function drawsFor(seed) {
  const random = seeded(seed);
  const weighted = (items) => {
    let left = random.next() * items.reduce((sum, { weight }) => sum + weight, 0);
    return items.find(({ weight }) => {
      left -= weight;
      return left < 0;
    });
  };
  return {
    ...random,
    weighted,
    chance: (share) => random.next() < share,
    times: (least, most, make) =>
      Array.from({ length: least + Math.floor(random.next() * (most - least + 1)) }, (_, index) => make(index)),
    /** The name of one entry of a table, by weight. */
    from: (table, fits = () => true) =>
      weighted(
        Object.entries(table).flatMap(([name, entry]) => (fits(entry) ? [{ name, weight: entry.weight ?? 1 }] : [])),
      ).name,
  };
}

/** What a task is given to do. */
const styles = {
  given: { weight: 11, draw: ({ random, step }) => random.times(2, 4, () => step()) },
  react: { weight: 4, draw: ({ step }) => [step({ kind: 'instruction', bare: true })] },
  // Mostly local calls, each after the one before, so that one workflow task has several.
  chain: { weight: 4, draw: ({ random, step }) => random.times(3, 6, () => step({ kind: 'tool', chained: true })) },
  planned: { weight: 2, draw: ({ random, step }) => random.times(2, 4, () => step({ kind: 'tool', plain: true })) },
};

/** The scenario of one seed, as plain JSON. A `focus` fixes some of its draws. */
export function generate(seed, focus = {}) {
  const random = drawsFor(seed);
  const disturbance = random.chance(0.35) ? random.from(commands, ({ role }) => role === 'fleet') : undefined;
  // A call is held until the whole batch is ready for its kill or deploy, which takes a long timeout.
  const timeout = focus.timeout ?? (random.chance(disturbance ? 0.85 : 0.3) ? 'long' : 'short');
  const style = focus.style ?? random.from(styles);
  const [react, planned] = [style === 'react', style === 'planned'];
  const drawing = drawingFor(random, {
    timeout,
    react,
    deploys: disturbance === 'deploy',
    local: style === 'chain',
    focus,
  });
  const steps = styles[style].draw(drawing);
  const approvePlan = random.chance(0.12) || undefined;
  const moments = [...steps.flatMap(momentsOf), ...(approvePlan ? [{ on: 'request', key: 'plan', weight: 8 }] : [])];
  const bursts = random.times(disturbance || random.chance(0.8) ? 1 : 0, 2, (index) =>
    drawBurst(drawing, random.weighted(moments), index === 0 && disturbance),
  );
  if (focus.command) {
    const { key } = random.pick(moments.filter(({ on }) => on === 'call')) ?? {};
    bursts.unshift({ on: key ? 'call' : 'start', key, commands: [focus.command(drawing)] });
  }
  const model = planned || drawing.needsModel() || random.chance(0.2) || undefined;
  const revises = model && !react && random.chance(0.5);
  const scenario = {
    seed,
    timeout,
    react: react || undefined,
    planned: planned || undefined,
    model,
    planSlip: planned || revises ? drawing.slip() : undefined,
    revision: revises ? random.times(1, 2, () => drawing.step({ kind: 'tool', plain: true })) : undefined,
    queries: random.chance(0.4) ? random.times(1, 4, () => Math.floor(random.next() ** 2 * 6_000)) : undefined,
    approvePlan,
    untrusted: (model && random.chance(0.15)) || undefined,
    strict: (model && random.chance(0.3)) || undefined,
    unattended: (!approvePlan && random.chance(0.15)) || undefined,
    deadline: random.chance(0.08) ? random.pick([1_000, 3_000, 6_000]) : undefined,
    steps,
    bursts,
  };
  return JSON.parse(JSON.stringify(scenario));
}

/** Each scenario draws from a few tools and faults only, so that rare ones meet each other often. */
function drawingFor(random, { timeout, react, deploys, local, focus }) {
  const names = Object.keys(tools);
  const changed = names.filter((name) => tools[name].deployed && !tools[name].absent);
  const fresh = deploys ? names.filter((name) => tools[name].absent) : [];
  const ownTools =
    focus.tools ??
    random.times(2, 3, (index) => {
      if (local && index < 2) return random.from(tools, (tool) => tool.local && (index > 0 || !tool.effect));
      return deploys && index < 2 ? random.pick(changed) : random.from(tools, ({ deployed }) => !deployed);
    });
  // A read that feeds a write needs both.
  if (local && random.chance(0.5)) ownTools.push('local_read');
  const ownFaults =
    focus.faults ?? random.times(1, 2, () => random.from(faults, (fault) => (fault.timeout ?? timeout) === timeout));
  const faultRate = focus.faults ? 0.6 : random.pick(deploys ? [0, 0.2] : [0.15, 0.35, 0.6]);
  const drawn = [];

  // A plan that names a tool before its deploy is refused, so only a model or a later plan calls a new one.
  const call = (key, mayBeNew) => {
    const fault = random.chance(faultRate) ? random.pick(ownFaults) : undefined;
    return {
      key,
      tool: random.pick(mayBeNew && fresh.length > 0 && random.chance(0.5) ? fresh : ownTools),
      fault,
      everyAttempt: (fault && random.chance(0.5)) || undefined,
      undoFault: random.chance(0.4) ? random.pick(['slow', random.from(faults, ({ undo }) => undo)]) : undefined,
    };
  };
  const slip = () => focus.slip ?? (random.chance(0.4) ? random.from(slips) : undefined);
  const step = ({ kind = random.from(stepKinds), added = false, bare, chained, plain } = {}) => {
    const id = `s${drawn.length}`;
    const own = stepKinds[kind].draw(id, {
      random,
      slip,
      call: (key, { byModel } = {}) => call(key, byModel || added),
    });
    const forEach = !plain && random.chance(0.2) ? 2 : undefined;
    const shape = !bare && {
      after: chained ? drawn.at(-1)?.id : drawn.length > 0 && random.chance(0.55) ? random.pick(drawn).id : undefined,
      fed: (kind === 'tool' && random.chance(0.6)) || undefined,
      forEach,
      rounds: forEach && random.pick([undefined, 'inOrder', 'group', 'nested']),
      onError: plain ? undefined : random.pick([undefined, undefined, 'continue', 'stop']),
    };
    drawn.push({ id, kind, ...shape, ...own });
    return drawn.at(-1);
  };
  return { random, react, step, slip, needsModel: () => drawn.some(({ kind }) => stepKinds[kind].needsModel) };
}

/** The events that a step is likely to give rise to. An open request is the widest window, and weighs most. */
function momentsOf(step) {
  const moments = [{ on: 'start', weight: 0.2 }];
  if (step.kind === 'question') moments.push({ on: 'request', key: step.id, weight: 4 });
  if (step.turns) moments.push({ on: 'model', key: step.id, weight: 2 });
  for (const { key, tool, fault } of callsOf(step)) {
    const { effect, approval, reconciles } = toolIn('first', tool);
    moments.push({ on: 'call', key, weight: fault === 'runLong' ? 8 : 1 });
    if (effect === 'read') continue;
    moments.push({ on: 'applied', key, weight: 1 }, { on: 'undo', key, weight: 0.3 });
    if (approval || (faults[fault]?.doubt && !reconciles)) moments.push({ on: 'request', key, weight: 8 });
  }
  return moments;
}

/** Commands that follow each other at one moment: perhaps a pause, then others in any order, then perhaps an ending. */
function drawBurst(drawing, { on, key }, disturbance) {
  const { random } = drawing;
  const command = (role) => {
    const name = random.from(commands, (entry) => entry.role === role);
    return { name, ...commands[name].draw?.(drawing) };
  };
  if (on === 'request' && !disturbance && random.chance(0.12)) {
    // A replan that drops the step whose request is open, and then an approval of it.
    const replan = { name: 'replan', add: [drawing.step({ added: true })] };
    return { on, key, commands: [...(random.chance(0.7) ? [{ name: 'pause' }] : []), replan, { name: 'settle' }] };
  }
  const middle = random.times(disturbance || random.chance(0.5) ? 0 : 1, disturbance ? 1 : 2, () => command('middle'));
  if (disturbance) middle.push({ name: disturbance });
  if (on === 'request' && random.chance(0.7))
    middle.push({ name: 'settle', refuse: random.chance(0.2) || undefined, edit: random.chance(0.4) || undefined });
  const list = [
    ...(random.chance(0.3) ? [{ name: 'pause' }] : []),
    ...random.shuffle(middle),
    ...(random.chance(0.3) ? [command('ending')] : []),
  ];
  // Overlapping commands leave a few milliseconds apart, without waiting for each other's replies.
  const overlap = !disturbance && random.chance(0.3) ? random.pick([1, 20, 60]) : undefined;
  return { on, key, overlap, commands: list.length > 0 ? list : [command('middle')] };
}
