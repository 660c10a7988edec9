import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { OpenRequest, Receipt, Settled } from '../../console-api.js';
import { Time } from '../parts.js';
import { hasStatus, read, refreshViews, setup, useLive } from './api.js';
import { Problem, useAttempt } from './forms.js';
import { Age, Labels, Loading } from './lists.js';
import { Changes, RequestFacts } from './request-facts.js';
import { linkTo } from './routes.js';
import { type Verdict, Verdicts } from './verdicts.js';

const steadyAfter = 400;

interface Card {
  key: string;
  request: OpenRequest;
  isListed: boolean;
}

/** The listed cards in their order, with each earlier one that is no longer listed in its old place. */
function merge(earlier: Card[], listed: Card[]): Card[] {
  const cards = [...listed];
  for (const [index, card] of earlier.entries())
    if (!listed.some(({ key }) => key === card.key))
      cards.splice(cards.findIndex(({ key }) => key === earlier[index - 1]?.key) + 1, 0, { ...card, isListed: false });
  return cards;
}

/** Cards keep what was typed into them. One that is no longer listed stays until it has said why. */
export function RequestList({ requests, linksToTask }: { requests: OpenRequest[]; linksToTask?: boolean }): VNode {
  const cards = useRef<Card[]>([]);
  const [, setDropped] = useState({});
  const list = useRef<HTMLDivElement>(null);
  const listed = requests.map((request) => ({
    key: JSON.stringify([request.task, request.wait.id]),
    request,
    isListed: true,
  }));
  cards.current = merge(cards.current, listed);
  function drop(key: string): void {
    cards.current = cards.current.filter((card) => card.key !== key);
    setDropped({});
  }

  // A click that was aimed at one card must not approve another that has just slid under the pointer.
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const observer = new ResizeObserver(() => {
      clearTimeout(timer);
      list.current?.classList.add('moving');
      timer = setTimeout(() => list.current?.classList.remove('moving'), steadyAfter);
    });
    if (list.current) observer.observe(list.current);
    return () => observer.disconnect();
  }, []);

  return (
    <div ref={list} class="requests">
      {cards.current.map(({ key, request, isListed }) => (
        <RequestCard key={key} request={request} isListed={isListed} linksToTask={linksToTask} drop={() => drop(key)} />
      ))}
    </div>
  );
}

export const kindNames = {
  approval: 'Approval',
  plan: 'Plan',
  question: 'Question',
  unknown_outcome: 'Unknown outcome',
};
/** How long a closed card stays to be read. */
const lingerTime = 4_000;

interface Outcome extends Pick<Verdict, 'changes'> {
  as: 'won' | 'lost';
  message: string;
}

interface Props {
  request: OpenRequest;
  isListed: boolean;
  linksToTask?: boolean;
  drop(): void;
}

/** Tells how a request was closed to a user who has had no reply to their verdict. */
function describeLostReply({ by, message }: Settled): Outcome {
  if (by === setup.user) return { as: 'won', message: `Your decision counted. ${message}` };
  return { as: 'lost', message };
}

/** One request to a person, with all that they need in order to settle it. */
function RequestCard({ request, isListed, linksToTask, drop }: Props): VNode {
  const { task, wait, askedAt, agent, principal } = request;
  const card = useRef<HTMLElement>(null);
  const attempt = useAttempt();
  const [replied, setReplied] = useState<Outcome>();
  const [agreed, setAgreed] = useState(0);
  const [hasLostReply, setHasLostReply] = useState(false);
  const version = JSON.stringify([wait, isListed, agreed]);
  const live = useLive(
    version,
    (signal) => read('request', { task, id: wait.id }, signal),
    // Other tasks use up a cap, and a card that is off the list learns of its end in no other way.
    {
      ignoresNews: true,
      every: (data) => ('settled' in data ? undefined : !isListed ? 3_000 : data.open.rules?.caps && 30_000),
    },
  );
  const settled = live.data && 'settled' in live.data ? live.data.settled : undefined;
  const details = useRef(live.data && 'open' in live.data ? live.data.open : undefined);
  if (live.data && 'open' in live.data) details.current = live.data.open;
  const outcome = replied ?? (settled && hasLostReply ? describeLostReply(settled) : undefined);
  const isClosed = settled !== undefined && !attempt.isBusy;

  useLayoutEffect(() => {
    if (outcome || agreed > 0) card.current?.focus({ preventScroll: true });
  }, [outcome?.message, agreed]);
  // A card stays until it knows why it is off the list. Bad news and an edit stay until the user leaves the view.
  const isReading = live.key !== version && !live.error;
  const mustStay =
    isListed ||
    isReading ||
    attempt.isBusy ||
    outcome?.as === 'lost' ||
    !!outcome?.changes ||
    (hasLostReply && !outcome);
  useEffect(() => {
    const timer = setInterval(() => mustStay || card.current?.matches(':focus-within') || drop(), lingerTime);
    return () => clearInterval(timer);
  }, [mustStay]);

  async function decide(send: () => Promise<Receipt>, { done, changes }: Verdict): Promise<void> {
    try {
      const { stillNeeded, isRepeat } = await send();
      setHasLostReply(false);
      if (stillNeeded && !changes) setAgreed(agreed + 1);
      else setReplied({ as: 'won', message: isRepeat ? `Your decision counted. ${done}` : done, changes });
    } catch (error) {
      if (hasStatus(error, 0)) setHasLostReply(true);
      if (!hasStatus(error, 409)) throw error;
      setReplied({ as: 'lost', message: error.message });
    } finally {
      refreshViews();
    }
  }

  const title = wait.kind === 'question' ? wait.question : wait.kind === 'plan' ? 'Run this plan?' : wait.tool;
  const source = linksToTask && <a href={linkTo(['tasks', task])}>{request.title}</a>;
  const label = `${kindNames[wait.kind]}: ${title.slice(0, 100)}`;
  if (outcome)
    return (
      <article ref={card} class={`request settled ${outcome.as}`} tabindex={-1} aria-label={label}>
        <p role={outcome.as === 'won' ? 'status' : 'alert'}>
          <b>{outcome.message}</b> {title.slice(0, 100)} {source && <>· {source}</>}
        </p>
        {outcome.changes && <Changes changes={outcome.changes} wait={wait} />}
      </article>
    );
  const facts = [agent, principal && `for ${principal}`, wait.taskId !== task && 'from a sub-agent'];
  return (
    <article
      ref={card}
      class={`request ${wait.kind} ${isClosed ? 'gone' : ''}`}
      tabindex={-1}
      aria-label={label}
      aria-busy={attempt.isBusy}
    >
      <p class="kicker">
        <b class="state">{kindNames[wait.kind]}</b>
        {facts.filter(Boolean).join(' · ')}
        {askedAt && (
          <span class="age">
            Has waited <Age since={askedAt} />
          </span>
        )}
      </p>
      <h2>{title}</h2>
      {source && (
        <p class="source">
          Task: {source} <Labels labels={request.labels} />
        </p>
      )}
      <Loading live={live} />
      {details.current && <RequestFacts details={details.current} />}
      {wait.expiresAt && (
        <p class="hint">
          It expires at <Time at={wait.expiresAt} />.
        </p>
      )}
      {/* No verdict is offered until the whole arguments are on the page. */}
      {details.current && (
        <div class="controls" inert={isClosed}>
          <Verdicts key={agreed} details={details.current} attempt={attempt} decide={decide} />
        </div>
      )}
      {isClosed && <Problem text={attempt.problem} />}
      <p class="outcome" role="status">
        {isClosed && settled.message}
      </p>
    </article>
  );
}
