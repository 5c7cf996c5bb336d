groups:
  - name: chartlake
    rules:
      - alert: ChartlakeGpuMemoryHigh
        expr: chartlake_gpu_memory_used_bytes / chartlake_gpu_memory_total_bytes >= 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A GPU's memory is 80% full. Lower max_batch_size; `chartlake plan` shows what fits.

      # It must last longer than the window, so that one long job's arrival does not count.
      - alert: ChartlakeQueueGrowing
        expr: deriv(chartlake_queue_length[10m]) > 0.005 and chartlake_queue_length > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pages come faster than they are read. Add workers or replicas.

      - alert: ChartlakeNoSuccessfulRun
        expr: time() - max by (lake) (chartlake_last_success_timestamp_seconds{command="ingest"}) > 24 * 3600
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: No ingest has succeeded for a day. Look at Prefect, and at `chartlake status`.

      # Remove this one if you run only the service.
      - alert: ChartlakeRunsNotReported
        expr: absent(chartlake_last_success_timestamp_seconds{command="ingest"})
        for: 1d
        labels: {severity: critical}
        annotations:
          summary: No ingest has reported for a day. Check the schedule, and metrics_gateway or metrics_folder.

      - alert: ChartlakeServiceDown
        expr: up{job="chartlake-service"} == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A replica of the OCR service does not answer Prometheus. Check it, and the token.
