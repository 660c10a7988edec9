# These two take most of the server's share out of a step's time.
history.transferProcessorMaxPollRPS:
  - value: 10000
system.enableActivityEagerExecution:
  - value: true
# Timers fire on time, which shortens recovery from a crash.
history.timerProcessorMaxTimeShift:
  - value: 50ms
# The server would take those frequent reads of its timers for a stuck reader, and hand them to one that can starve.
history.queueReaderStuckCriticalAttempts:
  - value: 0
# Principals take turns in a queue, and a backlog from before that was turned on is kept.
matching.enableFairness:
  - value: true
matching.enableMigration:
  - value: true
# A task's 100 calls may all end during one workflow task. Past this many events, Temporal fails it and forces a replay.
history.maximumBufferedEventsBatch:
  - value: 1000
