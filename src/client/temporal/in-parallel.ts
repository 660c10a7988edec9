/** Runs `work` on several items at a time. The loops share one generator, so the first failure ends them all. */
export async function inParallel<T>(
  items: Iterable<T> | AsyncIterable<T>,
  atOnce: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const shared = (async function* () {
    yield* items;
  })();
  const loop = async (): Promise<void> => {
    for await (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: atOnce }, loop));
}
