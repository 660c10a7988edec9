// What is timed. Each operation gets a site. A pair is an untimed preparation, and an operation that gets its result too.
// Those under `store` have the same answer in a store of any size. Those under `open` and `ended` concern `site.task` or
// `site.session`, before and after the task's end.
// Left out: `init`, `eval` and `doctor`, which read no task, `store copy`, which reads all, and `dev` and `worker`, which
// start as `run` does.
import { minute } from './fill.mjs';
import { all, unique, waitingPlan } from './site.mjs';

const ann = { agent: 'clerk', principal: { id: 'ann' } };
const oneWrite = () => ({ steps: [{ id: 'pay', tool: 'pay', args: { order: unique() } }] });
const halt = ({ client }) => client.halt({ tool: unique(), reason: 'A drill.' });
const startWaiting = (site) => site.startWaiting();
const request = (kind) => (site) => site.request(kind);
const [approval, question, doubt] = ['approval', 'question', 'unknown_outcome'].map(request);
const paused = ({ task }) => task.pause().catch(() => {});
const resumed = ({ task }) => task.resume().catch(() => {});
const ago = (minutes) => new Date(Date.now() - minutes * minute).toISOString();
/** An hour that lies as far back as the small store reaches. */
const pastHour = () => ({ since: ago(180), until: ago(120) });

const findRef = async ({ task }) => (await task.result()).effects.find(({ argsRef }) => argsRef).argsRef;

export const methods = {
  store: {
    'start, result': async (site) => (await site.start(oneWrite())).result(),
    'send, result': async ({ client }) => (await client.send({ ...ann, session: unique(), text: 'Pay.' })).result(),
    sessions: ({ client }) => client.sessions({ agent: 'clerk', principal: { id: 'customer-1' } }),
    list: ({ client }) => all(client.list({ limit: 50 })),
    'list by principal': ({ client }) => all(client.list({ principal: 'customer-1' })),
    'list by agent': ({ client }) => all(client.list({ agent: 'auditor' })),
    'list by session': ({ client }) => all(client.list({ session: 'chat-3' })),
    'list by a rare label': ({ client }) => all(client.list({ labels: { invoice: 'INV-3' } })),
    'list by a common label': ({ client }) => all(client.list({ labels: { company: 'acme' }, limit: 50 })),
    'list by both': ({ client }) => all(client.list({ labels: { company: 'acme', invoice: 'INV-3' } })),
    'list of dry runs': [
      async (site) => (await site.start(oneWrite(), { dryRun: true })).result(),
      ({ client }) => all(client.list({ dryRun: true })),
    ],
    'audit by label': ({ client }) => all(client.audit({ labels: { invoice: 'INV-3' } })),
    'audit by tool': ({ client }) => all(client.audit({ tool: 'refund' })),
    'audit by agent': ({ client }) => all(client.audit({ agent: 'auditor' })),
    'audit by principal': ({ client }) => all(client.audit({ principal: 'customer-1' })),
    'audit of an hour': ({ client }) => all(client.audit(pastHour())),
    'audit of an hour by a common tool': ({ client }) => all(client.audit({ tool: 'pay', ...pastHour() })),
    'usage of an hour': ({ client }) => client.usage(pastHour()),
    'usage by principal': ({ client }) => client.usage({ principal: 'customer-1' }),
    'usage by agent': ({ client }) => client.usage({ agent: 'auditor' }),
    waiting: ({ client }) => all(client.waiting()),
    halt,
    lift: [halt, ({ client }, { id }) => client.lift(id)],
    halts: ({ client }) => client.halts(),
    'reservations of a cap': ({ client }) => client.reservations({ cap: 'payments', by: 'customer-1' }),
    settle: [(site) => site.lose(), ({ client }, requestId) => client.settle(requestId, { outcome: 'happened' })],
    free: [(site) => site.pay(), ({ client }, key) => client.free({ tool: 'pay', key })],
    erase: [(site) => site.nextCustomer(), ({ client }, principal) => client.erase({ principal })],
    'task.replan': [startWaiting, (_, task) => task.replan('A change.', { plan: waitingPlan })],
    'task.send': [startWaiting, (_, task) => task.send('Pay.')],
    'task.abort': [startWaiting, (_, task) => task.abort()],
  },
  open: {
    'task.status': ({ task }) => task.status(),
    'task.approve': [approval, ({ task }, id) => task.approve(id, { by: 'bob' })],
    'task.reject': [approval, ({ task }, id) => task.reject(id, { by: 'bob' })],
    'task.answer': [question, ({ task }, id) => task.answer(id, 'The first.')],
    'task.resolve': [doubt, ({ task }, id) => task.resolve(id, 'happened')],
    'task.emit': ({ task }) => task.emit('other'),
    'task.pause': [resumed, ({ task }) => task.pause()],
    'task.resume': [paused, ({ task }) => task.resume()],
  },
  ended: {
    'task.status': ({ task }) => task.status(),
    'task.result': ({ task }) => task.result(),
    'task.events': ({ task }) => all(task.events()),
    'task.stream': ({ task }) => all(task.stream()),
    'task.watch': ({ task }) => all(task.watch()),
    'task.read': [findRef, ({ task }, ref) => task.read(ref)],
    'task.rerun, result': async ({ task }) => (await task.rerun({ from: 'last' })).result(),
    'audit of a task': ({ client, id }) => all(client.audit({ task: id })),
    traceCall: ({ client, requestId }) => client.traceCall(requestId),
    messages: ({ client, session }) => client.messages({ ...ann, session }),
    'send to a session, result': async ({ client, session }) =>
      (await client.send({ ...ann, session, text: 'Pay.' })).result(),
  },
};

const message = (id) => ({ id, messages: [{ id: unique(), role: 'user', parts: [{ type: 'text', text: 'Pay.' }] }] });

export const routes = {
  store: {
    'chat: POST a message': ({ chat }) => chat('', message(unique())),
    'console: the page': ({ page }) => page(),
    'console: news': ({ get }) => get('news'),
    'console: inbox': ({ get }) => get('inbox', { count: 10 }),
    'console: inbox, searched': ({ get }) => get('inbox', { count: 1, search: 'account' }),
    'console: tasks': ({ get }) => get('tasks', { count: 50 }),
    'console: tasks, searched': ({ get }) => get('tasks', { count: 50, search: 'no-such-word' }),
    'console: open tasks': ({ get }) => get('tasks', { count: 50, only: 'open' }),
    'console: tasks in trouble': ({ get }) => get('tasks', { count: 50, only: 'trouble' }),
    'console: dry runs': ({ get }) => get('tasks', { count: 50, dryRun: true }),
    'console: halts': ({ get }) => get('halts'),
    'console: caps, of which each principal has one': ({ get }) => get('caps'),
    'console: start': ({ post }) => post('start', { id: unique(), plan: oneWrite() }),
    'console: send': ({ post }) => post('send', { id: unique(), session: 'desk', text: 'Pay.' }),
    'console: chats': ({ get }) => get('chats'),
    'console: messages': ({ get }) => get('messages', { session: 'desk' }),
    'console: halt': ({ post }) => post('halt', { id: unique(), tool: unique(), reason: 'A drill.' }),
    'console: lift': [halt, ({ post }, { id }) => post('lift', { halt: id })],
    'console: replan': [
      startWaiting,
      ({ post }, { id }) => post('replan', { task: id, reason: 'A change.', plan: waitingPlan }),
    ],
    'console: abort': [startWaiting, ({ post }, { id }) => post('abort', { task: id, rollback: true })],
  },
  open: {
    'console: task': ({ get, id }) => get('task', { task: id }),
    'console: request': [approval, ({ get, id: task }, id) => get('request', { task, id })],
    'console: approve': [approval, ({ post, id: task }, id) => post('approve', { task, id })],
    'console: reject': [approval, ({ post, id: task }, id) => post('reject', { task, id })],
    'console: answer': [question, ({ post, id: task }, id) => post('answer', { task, id, value: 'The first.' })],
    'console: resolve': [doubt, ({ post, id: task }, id) => post('resolve', { task, id, outcome: 'happened' })],
    'console: pause': [resumed, ({ post, id }) => post('pause', { task: id })],
    'console: resume': [paused, ({ post, id }) => post('resume', { task: id })],
  },
  ended: {
    'console: task': ({ get, id }) => get('task', { task: id }),
    'console: a page of the log': ({ get, id }) => get('log', { task: id, after: 0, wait: false, text: false }),
    'console: value': [findRef, ({ get, id }, ref) => get('value', { task: id, ref })],
    'chat: GET chats': ({ chat }) => chat('/chats'),
    'chat: GET messages': ({ chat, session }) => chat(`/${session}/messages`),
    'chat: GET stream': ({ chat, session }) => chat(`/${session}/stream`),
    'chat: POST stop': ({ chat, session }) => chat(`/${session}/stop`, {}),
    'chat: POST to a session': ({ chat, session }) => chat('', message(session)),
  },
};

/** `line` may be a function of the site and of what was prepared. */
const command = (line, input) => (site, prepared) =>
  site.ynuo(typeof line === 'string' ? line : line(site, prepared), input);
const withPeriod = (name) => command(() => `${name} --since ${pastHour().since} --until ${pastHour().until}`);
const onTask = (name, rest = '') =>
  command(({ id }, request = '') => [name, id, request, rest].filter(Boolean).join(' '));

export const commands = {
  store: {
    run: command('run Pay. --principal ann --task-queue ynuo'),
    start: command('start Pay. --principal ann'),
    chat: command('chat --principal ann --task-queue ynuo', 'Pay.\n'),
    mcp: command('mcp'),
    list: command('list'),
    waiting: command('waiting'),
    audit: withPeriod('audit'),
    usage: withPeriod('usage'),
    replay: [
      async (site) => {
        const since = ago(0);
        await site.pay();
        return since;
      },
      command((_, since) => `replay --since ${since}`),
    ],
    tools: command('tools'),
    'memory list': command('memory list --principal customer-1'),
    'memory search': command('memory search receipt --principal customer-1'),
    'memory forget': [
      (site) => site.nextCustomer(),
      command((_, principal) => `memory forget --all --agent clerk --principal ${principal}`),
    ],
    templates: command('templates list --principal customer-1'),
    halt: command('halt --principal nobody --reason Drill.'),
    lift: [halt, command((_, { id }) => `lift ${id}`)],
    halts: command('halts'),
    reservations: command('reservations --cap payments --by customer-1'),
    settle: [(site) => site.lose(), command((_, requestId) => `settle ${requestId} happened`)],
    free: [(site) => site.pay(), command((_, order) => `free --tool pay --key "${order}"`)],
    erase: [
      (site) => site.nextCustomer(),
      // A large SQLite file is not vacuumed, of which the command warns with its exit status.
      ({ ynuo }, principal) =>
        ynuo(`erase --principal ${principal} --yes`).catch(
          (error) => /VACUUM/.test(error.stderr) || Promise.reject(error),
        ),
    ],
    prune: command('prune --older-than 10y'),
    replan: [startWaiting, command((_, { id }) => `replan ${id} Pay.`)],
    abort: [startWaiting, command((_, { id }) => `abort ${id}`)],
  },
  open: {
    show: onTask('show'),
    approve: [approval, onTask('approve')],
    reject: [approval, onTask('reject')],
    answer: [question, onTask('answer', 'First.')],
    resolve: [doubt, onTask('resolve', 'happened')],
    emit: onTask('emit', 'other'),
    pause: [resumed, onTask('pause')],
    resume: [paused, onTask('resume')],
  },
  ended: {
    show: onTask('show'),
    'show --step': onTask('show', '--step book0'),
    report: onTask('report', '--out report.html'),
    'audit of a task': onTask('audit'),
    'audit --call': command(({ requestId }) => `audit --call ${requestId}`),
    case: onTask('case'),
    'replay of a task': onTask('replay'),
    rerun: onTask('rerun', '--from last'),
  },
};
