# Example alerts for a scrape job named threadperf. Copy the file, and set thresholds that suit your servers.
groups:
  - name: threadperf
    rules:
      - alert: ThreadperfDown
        expr: up{job="threadperf"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "No thread counters from {{ $labels.instance }}"

      - alert: ThreadperfLosingCounts
        expr: increase(threadperf_daemon_lost_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Counts were lost on {{ $labels.instance }}: see perfctl doctor"

      # The pool's threads are on a CPU nearly all the time, so more work can only queue up.
      - alert: ThreadPoolSaturated
        expr: >
          rate(threadperf_task_clock_seconds_total[5m]) / rate(threadperf_thread_lifetime_seconds_total[5m]) > 0.9
          and rate(threadperf_task_clock_seconds_total[5m]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} of {{ $labels.process }} is {{ $value | humanizePercentage }} busy"

      - alert: ThreadPoolGrowing
        expr: threadperf_live_threads > 500 and threadperf_live_threads > 2 * threadperf_live_threads offset 1h
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} of {{ $labels.process }} has doubled in an hour, to {{ $value }} threads"

      # Needs a [check] section.
      - alert: ThreadperfCheckFailed
        expr: threadperf_check_state{verdict="failed"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Check {{ $labels.check }} has failed: see perfctl checks"

      # Needs a watch with: events = wait=runqueue-wait@latency
      - alert: ThreadPoolWaitsForCPU
        expr: histogram_quantile(0.99, rate(threadperf_wait_seconds_bucket[5m])) > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} of {{ $labels.process }} waits over 20 ms for a CPU at p99"
