// The view and its filters are in the fragment, so that the handler has one address and Back restores them.
import { useEffect, useState } from 'preact/hooks';

export type Query = Partial<Record<string, string>>;

export interface Route {
  path: string[];
  query: Query;
}

export function linkTo(path: string[], query: Query = {}): string {
  const search = `${new URLSearchParams(Object.entries(query).filter(([, value]) => value) as string[][])}`;
  return `#/${path.map(encodeURIComponent).join('/')}${search && `?${search}`}`;
}

function readRoute(): Route {
  const [path = '', search] = location.hash.slice(2).split('?');
  try {
    return { path: path.split('/').map(decodeURIComponent), query: Object.fromEntries(new URLSearchParams(search)) };
  } catch {
    return { path: [], query: {} };
  }
}

/** Changes the address without a new entry in the history. */
export function replaceRoute(path: string[], query?: Query): void {
  history.replaceState(history.state, '', linkTo(path, query));
  dispatchEvent(new Event('routechange'));
}

/** Another filter starts at the first page. */
export function setFilter(name: string, value: string): void {
  const { path, query } = readRoute();
  replaceRoute(path, { ...query, after: undefined, [name]: value });
}

/** Keeps something with this entry of the history, for when Back returns to it. */
export function remember(state: object): void {
  history.replaceState({ ...history.state, ...state }, '');
}

/** `visit` counts the navigations, of which a changed filter is none. */
export function useRoute(): Route & { visit: number } {
  const [route, setRoute] = useState({ ...readRoute(), visit: 0 });
  useEffect(() => {
    addEventListener('routechange', () => setRoute(({ visit }) => ({ ...readRoute(), visit })));
    addEventListener('hashchange', () => setRoute(({ visit }) => ({ ...readRoute(), visit: visit + 1 })));
  }, []);
  return route;
}

/** The browser would restore the position before the view has its data. This does so as it grows, until the user acts. */
export function keepScrollPositions(): void {
  let wanted: number | undefined = history.state?.top;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const save = (): void => remember({ top: wanted ?? scrollY });
  const restore = (): void => void (wanted === undefined || scrollTo(0, wanted));
  history.scrollRestoration = 'manual';
  new ResizeObserver(restore).observe(document.body);
  for (const type of ['wheel', 'pointerdown', 'keydown', 'click'])
    addEventListener(type, () => (wanted = undefined), { capture: true, passive: true });
  addEventListener('click', save, { capture: true });
  addEventListener('scroll', () => {
    clearTimeout(timer);
    // Back changes the entry before `hashchange` tells of it, and that entry must keep its own position.
    const { hash } = location;
    timer = setTimeout(() => hash === location.hash && save(), 200);
  });
  addEventListener('hashchange', () => {
    clearTimeout(timer);
    wanted = history.state?.top || undefined;
    scrollTo(0, wanted ?? 0);
  });
}
