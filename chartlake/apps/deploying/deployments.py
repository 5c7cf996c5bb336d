"""Brings the server's pools and deployments in line with prefect.yaml, writing only what differs."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml
from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.objects import ConcurrencyOptions
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.workers.process import ProcessWorker

from chartlake.apps.deploying.choices import Choices
from chartlake.flows.ingest import ingest

GPU_POOL = "chartlake-gpu"


@dataclass(frozen=True)
class Deployed:
    name: str
    change: str
    stored: DeploymentResponse


def apply_deployments(client: SyncPrefectClient, choices: Choices) -> Iterator[Deployed]:
    for declared in _declared_deployments():
        flow = resolve_name(declared["entrypoint"])
        name = f"{flow.name}/{declared['name']}"
        _ensure_pool(client, declared["work_pool"]["name"])
        try:
            before = client.read_deployment_by_name(name)
        except ObjectNotFound:
            before = None
        wanted = _fields(declared, flow, choices)
        wanted["schedules"] = _schedules(declared, flow, choices, before)
        if before and _stored_fields(before, wanted) == wanted:
            yield Deployed(name, "unchanged", before)
        else:
            deployment_id = client.create_deployment(client.create_flow_from_name(flow.name), **wanted)
            yield Deployed(name, "updated" if before else "created", client.read_deployment(deployment_id))


def _declared_deployments() -> list[dict[str, Any]]:
    return list(yaml.safe_load(Path(__file__).with_name("prefect.yaml").read_bytes())["deployments"])


def _ensure_pool(client: SyncPrefectClient, name: str) -> None:
    try:
        client.read_work_pool(name)
    except ObjectNotFound:
        # `prefect work-pool create` would have the server fetch this template from GitHub.
        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(WorkPoolCreate(name=name, type=ProcessWorker.type, base_job_template=template))


def _fields(declared: dict[str, Any], flow: Flow[..., Any], choices: Choices) -> dict[str, Any]:
    limit = declared.get("concurrency_limit")
    taken = {name: value for name, value in choices.parameters.items() if name in flow.parameters.properties}
    return {
        "name": declared["name"],
        "version": version("chartlake"),
        "description": flow.description,
        "tags": declared["tags"],
        "entrypoint": declared["entrypoint"],
        "pull_steps": [],
        "parameters": declared.get("parameters", {}) | taken,
        "parameter_openapi_schema": flow.parameters.model_dump(exclude_unset=True),
        "enforce_parameter_schema": True,
        "work_pool_name": declared["work_pool"]["name"],
        "job_variables": declared["work_pool"]["job_variables"],
        "concurrency_limit": limit and limit["limit"],
        "concurrency_options": limit and ConcurrencyOptions(collision_strategy=limit["collision_strategy"]),
    }


def _schedules(
    declared: dict[str, Any], flow: Flow[..., Any], choices: Choices, before: DeploymentResponse | None
) -> list[DeploymentScheduleCreate]:
    """Schedules that an operator added stay, and so does a pause."""
    schedules = _stored_schedules(before) if before else []
    for entry in declared.get("schedules", ()):
        active = next((old.active for old in schedules if old.slug == entry["slug"]), entry.get("active", True))
        timing: Any = CronSchedule(cron=entry["cron"], timezone=choices.timezone or entry["timezone"])
        if flow is ingest:
            timing = choices.ingest_schedule or timing
            if choices.on_gpu is not None:
                active = choices.on_gpu == (declared["work_pool"]["name"] == GPU_POOL)
        schedules = [old for old in schedules if old.slug != entry["slug"]]
        schedules.append(DeploymentScheduleCreate(slug=entry["slug"], schedule=timing, active=active))
    return sorted(schedules, key=_by_slug)


def _stored_fields(stored: DeploymentResponse, wanted: dict[str, Any]) -> dict[str, Any]:
    limit = stored.global_concurrency_limit
    renamed = {"concurrency_limit": limit and limit.limit, "schedules": _stored_schedules(stored)}
    return {name: renamed[name] if name in renamed else getattr(stored, name) for name in wanted}


def _stored_schedules(stored: DeploymentResponse) -> list[DeploymentScheduleCreate]:
    kept = {"slug", "schedule", "active", "parameters", "max_scheduled_runs"}
    schedules = [DeploymentScheduleCreate(**{name: getattr(each, name) for name in kept}) for each in stored.schedules]
    return sorted(schedules, key=_by_slug)


def _by_slug(schedule: DeploymentScheduleCreate) -> str:
    return schedule.slug or ""
