# `chartlake deploy` reads this file, and also creates the pools and the automations. See docs/deployment.md.
# Once the pools exist, `prefect deploy --all` works too.
# Prefect stores every value here in clear. Give keys and passwords to the worker's own environment.
name: chartlake

# Workers have chartlake installed, so there is no code to fetch.
pull: []

definitions:
  # The automation that finds dead runs knows them by this tag, and counts on this heartbeat.
  tags: &tags [chartlake]
  job_variables: &job_variables
    env:
      PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"
      DO_NOT_TRACK: "1"
      PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  cpu_pool: &cpu_pool {name: chartlake-cpu, job_variables: *job_variables}
  gpu_pool: &gpu_pool {name: chartlake-gpu, job_variables: *job_variables}
  # ppocr reads every page on the CPU, and what it doubts goes to the large model on the GPU.
  on_cuda: &on_cuda {options: {device: cuda, engine: paddleocr-vl, cascade: pages}}
  # Every run works out what is left to do, so one that would overlap the last can be dropped.
  skip_if_running: &skip_if_running {limit: 1, collision_strategy: CANCEL_NEW}
  wait_if_running: &wait_if_running {limit: 1, collision_strategy: ENQUEUE}

deployments:
  - name: cpu
    entrypoint: chartlake.flows.ingest:ingest
    tags: *tags
    work_pool: *cpu_pool
    concurrency_limit: *skip_if_running
    schedules:
      - {slug: ingest, cron: "0 * * * *", timezone: UTC}

  - name: gpu
    entrypoint: chartlake.flows.ingest:ingest
    tags: *tags
    work_pool: *gpu_pool
    parameters: *on_cuda
    concurrency_limit: *skip_if_running
    schedules:
      # Off until `chartlake deploy --gpu`: with no GPU worker, its runs would pile up as late.
      - {slug: ingest, cron: "0 * * * *", timezone: UTC, active: false}

  # A limit counts the runs of one deployment, so a backfill never holds up the schedule.
  - name: cpu
    entrypoint: chartlake.flows.backfill:backfill
    tags: *tags
    work_pool: *cpu_pool
    concurrency_limit: *wait_if_running

  - name: gpu
    entrypoint: chartlake.flows.backfill:backfill
    tags: *tags
    work_pool: *gpu_pool
    parameters: *on_cuda
    concurrency_limit: *wait_if_running

  # A backfill runs its parts itself, as runs of these. That lets the UI retry one.
  - name: cpu
    entrypoint: chartlake.flows.backfill:backfill_part
    tags: *tags
    work_pool: *cpu_pool

  - name: gpu
    entrypoint: chartlake.flows.backfill:backfill_part
    tags: *tags
    work_pool: *gpu_pool
    parameters: *on_cuda

  - name: weekly
    entrypoint: chartlake.flows.report:report
    tags: *tags
    work_pool: *cpu_pool
    concurrency_limit: *wait_if_running
    schedules:
      - {slug: report, cron: "0 6 * * 1", timezone: UTC}

  - name: daily
    entrypoint: chartlake.flows.retention:retention
    tags: *tags
    work_pool: *cpu_pool
    concurrency_limit: *skip_if_running
    schedules:
      - {slug: retention, cron: "30 3 * * *", timezone: UTC}
