// Preloaded into each thread of the worker. Workflows run in threads, whose heaps the main thread can't see.
const { isMainThread, threadId } = require('node:worker_threads');

if (!isMainThread) {
  const channel = new BroadcastChannel('soak');
  channel.unref();
  channel.onmessage = ({ data }) => {
    if (data !== 'sample') return;
    globalThis.gc();
    channel.postMessage({ threadId, heap: process.memoryUsage().heapUsed });
  };
}
