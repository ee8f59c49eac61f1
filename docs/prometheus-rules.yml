# Example alert rules for `live-monitor watch --prometheus`, scraped under the job name live-monitor.
# The limits in the second group are a starting point. Set your own.
groups:
  - name: live-monitor
    rules:
      - alert: WatchDown
        expr: up{job="live-monitor"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, so nothing is being measured."

      - alert: WatchStuck
        expr: live_monitor_healthy == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The watch is stuck or cannot start, so its figures are stale. Restart it."

      - alert: TranslationStopped
        expr: live_monitor_alert_firing{alert=~"connection|silence|output"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The {{ $labels.alert }} alert is firing."

      - alert: TranslationLagDrifting
        expr: live_monitor_alert_firing{alert="drift"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): Lag is rising."

      - alert: TranslationDeliveryFell
        expr: live_monitor_alert_firing{alert="delivery"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): Less of what is said is reaching the listener."

      - alert: TranslationBudgetBroken
        expr: live_monitor_budget_met == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): A budget is not met: {{ $labels.budget }}"

      - alert: WatchUntrusted
        expr: live_monitor_alert_firing{alert="instrument"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The monitor cannot keep time or cannot record. Check its machine."

      - alert: WatchDiskFull
        expr: live_monitor_alert_firing{alert="disk"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The monitor's disk is full, so its calls are not kept."

      - alert: WatchWebhookFailing
        expr: increase(live_monitor_errors_total{kind="webhook"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The webhook has missed an alert."

  - name: live-monitor-limits
    rules:
      - alert: TranslationSentenceLagHigh
        expr: histogram_quantile(0.9, rate(live_monitor_sentence_lag_seconds_bucket[10m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): More than one sentence in ten is over 5 s late."

      - alert: TranslationLaalHigh
        expr: histogram_quantile(0.5, rate(live_monitor_laal_seconds_bucket[10m])) > 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The median call has a LAAL over 4 s."

      - alert: TranslationBacklogHigh
        expr: live_monitor_backlog_seconds > 5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): Over 5 s of audio is waiting to be played."

      - alert: TranslationDeliveryLow
        expr: live_monitor_delivered_ratio < 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): The listener misses over a fifth of what is said."

      - alert: TranslationAddedOutputHigh
        expr: live_monitor_added_ratio > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): Over a fifth of the output translates nothing that was said."

      - alert: TranslationCoverageLow
        expr: live_monitor_coverage_ratio < 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): More than one sentence in ten goes untranslated."

      - alert: TranslationCallsFailing
        expr: sum without (kind) (increase(live_monitor_errors_total{kind!="webhook"}[15m])) > 2.5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): Three or more calls have failed in 15 minutes."

      # The timestamp is NaN until a call succeeds, and NaN passes no comparison.
      - alert: TranslationNoGoodCall
        expr: >
          time() - process_start_time_seconds{job="live-monitor"} > 3600
          unless time() - live_monitor_last_success_timestamp_seconds <= 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.system }} ({{ $labels.language }}): No call has ended normally, with speech, for an hour."

  # A lag below zero counts as 0 in its histogram, whose sum must never fall. A mean subtracts how early those were.
  - name: live-monitor-means
    rules:
      - record: live_monitor:linked_word_lag_seconds:mean15m
        expr: >
          (rate(live_monitor_linked_word_lag_seconds_sum[15m]) - rate(live_monitor_linked_word_lag_early_seconds_total[15m]))
          / rate(live_monitor_linked_word_lag_seconds_count[15m])

      - record: live_monitor:sentence_lag_seconds:mean15m
        expr: >
          (rate(live_monitor_sentence_lag_seconds_sum[15m]) - rate(live_monitor_sentence_lag_early_seconds_total[15m]))
          / rate(live_monitor_sentence_lag_seconds_count[15m])

      - record: live_monitor:laal_seconds:mean15m
        expr: >
          (rate(live_monitor_laal_seconds_sum[15m]) - rate(live_monitor_laal_early_seconds_total[15m]))
          / rate(live_monitor_laal_seconds_count[15m])

      - record: live_monitor:end_offset_seconds:mean15m
        expr: >
          (rate(live_monitor_end_offset_seconds_sum[15m]) - rate(live_monitor_end_offset_early_seconds_total[15m]))
          / rate(live_monitor_end_offset_seconds_count[15m])
