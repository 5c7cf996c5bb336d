# From the repository's root: docker build --file deployments/Dockerfile --tag chartlake:cpu .
FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=cluster
WORKDIR /source
COPY . .
# The constraints pin every version.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt uv \
    && python -m venv --without-pip /opt/chartlake \
    && uv pip install --no-cache --compile-bytecode --python /opt/chartlake --constraint constraints.txt \
        ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 chartlake
COPY --from=build /opt/chartlake /opt/chartlake
# Prefect's worker and Dask start before chartlake is imported, so it cannot switch their telemetry off itself.
ENV PATH=/opt/chartlake/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    AWS_EC2_METADATA_DISABLED=true \
    DO_NOT_TRACK=1 \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
USER 10001:10001
WORKDIR /home/chartlake
CMD ["prefect", "worker", "start", "--type", "process", "--pool", "chartlake-cpu"]
