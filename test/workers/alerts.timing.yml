# For `promtool test rules`. A series has a value for each minute, and `1x3` is four ones.
rule_files: [../../prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: an unknown outcome gets ten minutes to be looked up, and alerts once through the loss of a worker
    interval: 1m
    input_series:
      - series: 'ynuo_unknown_writes{tool="pay", instance="a"}'
        values: 1x4 0 1x7 stale
      - series: 'ynuo_unknown_writes{tool="pay", instance="b"}'
        values: 1x4 0 1x11 0
    promql_expr_test:
      - {
          eval_time: 15m,
          expr: 'count(ALERTS{alertname="YnuoUnknownOutcome", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 16m,
          expr: 'count(ALERTS{alertname="YnuoUnknownOutcome", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 18m,
          expr: 'count(ALERTS{alertname="YnuoUnknownOutcome", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: a failed undo alerts after a minute
    interval: 1m
    input_series:
      - series: 'ynuo_failed_undos{tool="pay"}'
        values: 0 1 1 0
    promql_expr_test:
      - {
          eval_time: 1m,
          expr: 'count(ALERTS{alertname="YnuoUndoFailed", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 2m,
          expr: 'count(ALERTS{alertname="YnuoUndoFailed", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 3m,
          expr: 'count(ALERTS{alertname="YnuoUndoFailed", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: a task may lack a worker for five minutes
    interval: 1m
    input_series:
      - series: 'ynuo_oldest_wait_seconds{kind="worker"}'
        values: 0+60x7 0
    promql_expr_test:
      - {
          eval_time: 6m,
          expr: 'count(ALERTS{alertname="YnuoTaskNeedsWorker", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 7m,
          expr: 'count(ALERTS{alertname="YnuoTaskNeedsWorker", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 8m,
          expr: 'count(ALERTS{alertname="YnuoTaskNeedsWorker", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: a person may take a day, and a halt has its own alert
    interval: 1m
    input_series:
      - series: 'ynuo_oldest_wait_seconds{kind="approval"}'
        values: 86340+60x3 0
      - series: 'ynuo_oldest_wait_seconds{kind="halted"}'
        values: 90000x4
    promql_expr_test:
      - {
          eval_time: 2m,
          expr: 'count(ALERTS{alertname="YnuoLongWait", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 3m,
          expr: 'count(ALERTS{alertname="YnuoLongWait", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 4m,
          expr: 'count(ALERTS{alertname="YnuoLongWait", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: the use of a cap is not added up over workers
    interval: 1m
    input_series:
      - series: 'ynuo_cap_use_ratio{cap="daily", instance="a"}'
        values: 0.8x2 0.9x1 0.1
      - series: 'ynuo_cap_use_ratio{cap="daily", instance="b"}'
        values: 0.8x2 0.9x1 0.1
    promql_expr_test:
      - {
          eval_time: 3m,
          expr: 'count(ALERTS{alertname="YnuoCapNearlyUsed", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 4m,
          expr: 'count(ALERTS{alertname="YnuoCapNearlyUsed", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 5m,
          expr: 'count(ALERTS{alertname="YnuoCapNearlyUsed", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: a halt alerts after an hour
    interval: 1m
    input_series:
      - series: "ynuo_halts"
        values: 1x60 0
    promql_expr_test:
      - {
          eval_time: 59m,
          expr: 'count(ALERTS{alertname="YnuoHalted", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 60m,
          expr: 'count(ALERTS{alertname="YnuoHalted", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 61m,
          expr: 'count(ALERTS{alertname="YnuoHalted", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: a worker that cannot read the store alerts, though another can
    interval: 1m
    input_series:
      - series: 'ynuo_gauges_timestamp_seconds{instance="a"}'
        values: 0x6 420
      - series: 'ynuo_gauges_timestamp_seconds{instance="b"}'
        values: 0+60x7
    promql_expr_test:
      - {
          eval_time: 5m,
          expr: 'count(ALERTS{alertname="YnuoGaugesStale", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 6m,
          expr: 'count(ALERTS{alertname="YnuoGaugesStale", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 7m,
          expr: 'count(ALERTS{alertname="YnuoGaugesStale", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }

  - name: five minutes without any worker alert
    interval: 1m
    input_series:
      - series: "ynuo_gauges_timestamp_seconds"
        values: 0 stale _x5 420
    promql_expr_test:
      - {
          eval_time: 5m,
          expr: 'count(ALERTS{alertname="YnuoNoWorker", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
      - {
          eval_time: 6m,
          expr: 'count(ALERTS{alertname="YnuoNoWorker", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 1 }],
        }
      - {
          eval_time: 7m,
          expr: 'count(ALERTS{alertname="YnuoNoWorker", alertstate="firing"}) or vector(0)',
          exp_samples: [{ value: 0 }],
        }
