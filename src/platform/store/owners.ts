/** Whose memory a row is. Tasks without a principal share a scope of their own. */
export interface Owner {
  agent: string;
  principal?: string;
}

export function ownerKey({ agent, principal }: Owner): string {
  return JSON.stringify([agent, principal ?? null]);
}

export function ownerFrom(key: string): Owner {
  const [agent, principal] = JSON.parse(key);
  return principal === null ? { agent } : { agent, principal };
}
