# Alerts on Ynuo's gauges. Copy this file to change its thresholds. docs/guides/incidents.md says what to do about each.
# All workers of a store report the same numbers, so the rules take the maximum and never the sum.
groups:
  - name: ynuo
    rules:
      - alert: YnuoUnknownOutcome
        expr: max by (store, namespace, tool) (ynuo_unknown_writes) > 0
        # Longer than a tool's default `settles`, after which `reconcile` may still clear it up.
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Writes of {{ $labels.tool }} that may or may not have happened: {{ $value }}."

      - alert: YnuoUndoFailed
        expr: max by (store, namespace, tool) (ynuo_failed_undos) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Writes of {{ $labels.tool }} that a rollback could not undo: {{ $value }}."

      - alert: YnuoTaskNeedsWorker
        expr: max by (store, namespace, agent) (ynuo_oldest_wait_seconds{kind="worker"}) > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No worker takes on a task of {{ $labels.agent }}, or each one fails on it."

      - alert: YnuoLongWait
        expr: max by (store, namespace, agent, kind) (ynuo_oldest_wait_seconds{kind!~"worker|halted"}) > 86400
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A task of {{ $labels.agent }} has waited for over a day: {{ $labels.kind }}."

      - alert: YnuoCapNearlyUsed
        expr: max by (store, cap) (ynuo_cap_use_ratio) >= 0.9
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The cap {{ $labels.cap }} is used to {{ $value | humanizePercentage }}."

      - alert: YnuoHalted
        expr: max by (store) (ynuo_halts) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Writes have been halted for over an hour.

      - alert: YnuoGaugesStale
        expr: time() - ynuo_gauges_timestamp_seconds > 180
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The worker {{ $labels.instance }} cannot read the store, so its gauges are out of date."

      - alert: YnuoNoWorker
        expr: absent(ynuo_gauges_timestamp_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker reports its gauges, so none of the other alerts can fire.
