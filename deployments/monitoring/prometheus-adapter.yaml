# A rule for prometheus-adapter. It gives the autoscaler in kubernetes/service.yaml each pod's queue length.
rules:
  - seriesQuery: chartlake_queue_length{queue="pages",namespace!="",pod!=""}
    resources:
      overrides:
        namespace: {resource: namespace}
        pod: {resource: pod}
    name: {as: chartlake_pages_waiting}
    metricsQuery: sum by (<<.GroupBy>>) (avg_over_time(<<.Series>>{queue="pages",<<.LabelMatchers>>}[2m]))
