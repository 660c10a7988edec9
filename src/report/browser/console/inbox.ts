import { type Listing, maxListed, type OpenRequest } from '../../console-api.js';
import { formatNumber } from '../../format.js';
import { type Child, el } from '../dom.js';
import { read } from './api.js';
import { button } from './forms.js';
import { poll } from './poll.js';
import { RequestList } from './request-list.js';

const pageSize = 50;

/** Reads the open requests for as long as the page is open, since their number shows in every view. */
export class Inbox {
  readonly badge = el('span', { class: 'badge' });
  private count = pageSize;
  private show?: (listing: Listing<OpenRequest>) => void;

  readonly refresh = poll(new AbortController().signal, async () => {
    const listing = await read('inbox', { count: this.count });
    const { items, hasMore } = listing;
    this.badge.textContent = items.length === 0 ? '' : `${formatNumber(items.length)}${hasMore ? '+' : ''}`;
    this.show?.(listing);
    return this.show ? 2_500 : 6_000;
  });

  view(signal: AbortSignal, scopeNote: Child): HTMLElement {
    const list = new RequestList({ linksToTask: true, onSettled: this.refresh });
    const note = el('p', { class: 'empty' }, 'Loading…');
    const more = button('Show more', () => {
      this.count = Math.min(maxListed, this.count + pageSize);
      this.refresh();
    });
    more.hidden = true;
    this.show = ({ items, hasMore }) => {
      list.update(items, !hasMore);
      const isCut = hasMore && this.count === maxListed;
      note.textContent = isCut
        ? 'More requests are open. They appear as these are settled.'
        : 'Nothing waits for a person.';
      note.hidden = items.length > 0 && !isCut;
      more.hidden = !hasMore || isCut;
    };
    signal.addEventListener('abort', () => {
      this.show = undefined;
      this.count = pageSize;
    });
    this.refresh();
    return el('main', { class: 'page' }, el('h1', {}, 'Inbox'), scopeNote, list.element, note, more);
  }
}
