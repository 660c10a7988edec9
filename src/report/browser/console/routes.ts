/** The view is in the fragment, so that the handler has one address. Each part is percent-encoded. */
export function linkTo(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

export function currentRoute(): string[] {
  try {
    return location.hash.slice(2).split('/').map(decodeURIComponent);
  } catch {
    return [];
  }
}
