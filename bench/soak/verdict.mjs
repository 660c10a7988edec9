const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** `limit` is the ratio up to which a figure counts as level. The counts are small, so one more is a larger share. */
export const figures = {
  rss: { title: 'Resident memory', unit: megabytes, limit: 1.1 },
  heap: { title: 'Heap and buffers of the main thread', unit: megabytes, limit: 1.05 },
  workflowHeap: { title: 'Heap of the workflow threads', unit: megabytes, limit: 1.1 },
  descriptors: { title: 'Open file descriptors', unit: String, limit: 1.2 },
  handles: { title: 'Active handles', unit: String, limit: 1.5 },
};

/** Tasks in flight raise single samples, while a leak raises the low ones too. */
const lowerQuartile = (values) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) / 4)];

/** The first quarter of the samples is the warm-up. The last quarter is held against the second. */
export function compare(samples) {
  const quarter = Math.floor(samples.length / 4);
  const parts = [samples.slice(quarter, 2 * quarter), samples.slice(-quarter)];
  return Object.entries(figures).map(([name, figure]) => {
    const [first, last] = parts.map((part) => lowerQuartile(part.map((sample) => sample[name])));
    return { name, ...figure, first, last, ratio: last / first, isLevel: last / first <= figure.limit };
  });
}
