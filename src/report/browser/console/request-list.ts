import type { OpenRequest } from '../../console-api.js';
import { el } from '../dom.js';
import { RequestCard } from './request-card.js';

/** Cards stay where they are, with what has been typed into them. A new request goes to the end. */
export class RequestList {
  readonly element = el('div', { class: 'requests' });
  private readonly cards = new Map<string, RequestCard>();

  constructor(private readonly options: ConstructorParameters<typeof RequestCard>[1]) {}

  /** Only a complete list can tell that a request is no longer open. */
  update(requests: OpenRequest[], isComplete: boolean): void {
    const open = new Map(requests.map((request) => [JSON.stringify([request.task, request.wait.id]), request]));
    for (const [key, request] of open) {
      this.cards.get(key)?.update(request);
      if (this.cards.has(key)) continue;
      const card = new RequestCard(request, this.options);
      this.cards.set(key, card);
      this.element.append(card.element);
    }
    for (const [key, card] of this.cards) if (isComplete || open.has(key)) card.setOpen(open.has(key));
  }
}
