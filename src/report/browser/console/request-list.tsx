import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { OpenRequest } from '../../console-api.js';
import { RequestCard } from './request-card.js';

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
