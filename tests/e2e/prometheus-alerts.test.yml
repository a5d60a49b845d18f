# For `promtool test rules`. Each alert has a series that must raise it, and one that must not.
rule_files:
  - ../../conf/prometheus-alerts.yml
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="threadperf",instance="a"}', values: 1 0x20 }
      - { series: 'up{job="threadperf",instance="b"}', values: 1x21 }
      - { series: 'threadperf_check_state{check="bad",verdict="failed"}', values: 1x21 }
      - { series: 'threadperf_check_state{check="good",verdict="failed"}', values: 0x21 }
      - { series: 'threadperf_check_state{check="good",verdict="passed"}', values: 1x21 }
      - { series: 'threadperf_daemon_lost_total{instance="a"}', values: 0x10 3x10 }
      - { series: 'threadperf_daemon_lost_total{instance="b"}', values: 7x21 }
      - { series: 'threadperf_task_clock_seconds_total{process="db",pool="full"}', values: 0+228x21 }
      - { series: 'threadperf_task_clock_seconds_total{process="db",pool="half"}', values: 0+120x21 }
      - { series: 'threadperf_task_clock_seconds_total{process="db",pool="brief"}', values: 0+1x21 }
      - { series: 'threadperf_thread_lifetime_seconds_total{process="db",pool="full"}', values: 0+240x21 }
      - { series: 'threadperf_thread_lifetime_seconds_total{process="db",pool="half"}', values: 0+240x21 }
      - { series: 'threadperf_thread_lifetime_seconds_total{process="db",pool="brief"}', values: 0+1x21 }
      - { series: 'threadperf_live_threads{process="db",pool="leak"}', values: 300x60 900x20 }
      - { series: 'threadperf_live_threads{process="db",pool="large"}', values: 900x81 }
      - { series: 'threadperf_wait_seconds_bucket{process="db",pool="slow",le="0.016777216"}', values: 0+90x21 }
      - { series: 'threadperf_wait_seconds_bucket{process="db",pool="slow",le="0.033554432"}', values: 0+100x21 }
      - { series: 'threadperf_wait_seconds_bucket{process="db",pool="slow",le="+Inf"}', values: 0+100x21 }
      - { series: 'threadperf_wait_seconds_bucket{process="db",pool="quick",le="0.016777216"}', values: 0+100x21 }
      - { series: 'threadperf_wait_seconds_bucket{process="db",pool="quick",le="0.033554432"}', values: 0+100x21 }
      - { series: 'threadperf_wait_seconds_bucket{process="db",pool="quick",le="+Inf"}', values: 0+100x21 }
    alert_rule_test:
      - eval_time: 5m
        alertname: ThreadperfDown
        exp_alerts:
          - exp_labels: { severity: warning, job: threadperf, instance: a }
            exp_annotations: { summary: No thread counters from a }
      - eval_time: 15m
        alertname: ThreadperfLosingCounts
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "Counts were lost on a: see perfctl doctor" }
      - eval_time: 20m
        alertname: ThreadPoolSaturated
        exp_alerts:
          - exp_labels: { severity: warning, process: db, pool: full }
            exp_annotations: { summary: Pool full of db is 95% busy }
      - eval_time: 20m
        alertname: ThreadperfCheckFailed
        exp_alerts:
          - exp_labels: { severity: warning, check: bad, verdict: failed }
            exp_annotations: { summary: "Check bad has failed: see perfctl checks" }
      - eval_time: 75m
        alertname: ThreadPoolGrowing
        exp_alerts:
          - exp_labels: { severity: warning, process: db, pool: leak }
            exp_annotations: { summary: "Pool leak of db has doubled in an hour, to 900 threads" }
      - eval_time: 20m
        alertname: ThreadPoolWaitsForCPU
        exp_alerts:
          - exp_labels: { severity: warning, process: db, pool: slow }
            exp_annotations: { summary: Pool slow of db waits over 20 ms for a CPU at p99 }
