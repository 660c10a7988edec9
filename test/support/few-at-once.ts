const atOnce = 24;

/** Maps in order. Hundreds of tasks at once would hold up a test's one process until it missed its heartbeats. */
export async function mapFewAtOnce(items, run) {
  const queue = [...items].entries();
  const results = [];
  const drain = async () => {
    for (const [index, item] of queue) results[index] = await run(item);
  };
  await Promise.all(Array.from({ length: atOnce }, drain));
  return results;
}
