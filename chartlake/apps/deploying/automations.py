"""Prefect automations that detect dead runs. Prefect has none of its own for a run that died with its worker."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from prefect.blocks.webhook import Webhook
from prefect.client.orchestration import SyncPrefectClient
from prefect.events.schemas.automations import AutomationCore
from pydantic import SecretStr

from chartlake.flows.backfill import backfill_part

DEAD_RUNS = "chartlake-dead-runs"
STUCK_RUNS = "chartlake-stuck-runs"
CRASH_NOTICE = "chartlake-crash-notice"
WEBHOOK_BLOCK = "chartlake-failure-webhook"

_OUR_FLOWS = {"prefect.resource.role": "flow", "prefect.resource.name": "chartlake-*"}
_DEPLOYED = {"prefect.resource.role": "tag", "prefect.resource.id": "prefect.tag.chartlake"}
# The backfill that a part belongs to crashes with it, and one notice is enough.
_NO_PART = {"prefect.resource.role": "flow", "prefect.resource.name": f"!{backfill_part.name}"}
_ALIVE = ("Running", "heartbeat")
_STARTING = ("Pending", "Submitting", "InfrastructurePending")


def apply_automations(client: SyncPrefectClient, webhook: SecretStr | None) -> Iterator[tuple[str, str]]:
    """Creates, updates or removes the automations, and yields the name of each with what was done to it."""
    wanted = [
        # Three of the heartbeats that prefect.yaml asks for.
        _crash_when_silent(DEAD_RUNS, timedelta(seconds=90), _ALIVE, [_OUR_FLOWS, _DEPLOYED]),
        # A run from the command line beats at Prefect's own pace, every three minutes. One that is starting does not.
        _crash_when_silent(STUCK_RUNS, timedelta(minutes=10), _STARTING + _ALIVE, [_OUR_FLOWS]),
    ]
    if webhook:
        wanted.append(_crash_notice(webhook))
    for automation in wanted:
        yield automation.name, _apply(client, automation)
    if not webhook:
        for stale in client.read_automations_by_name(CRASH_NOTICE):
            client.delete_automation(stale.id)
            yield CRASH_NOTICE, "removed"
        with suppress(ValueError):  # How Prefect says that there is no such block.
            Webhook.delete(WEBHOOK_BLOCK)


def _crash_when_silent(
    name: str, silence: timedelta, after: tuple[str, ...], related: list[dict[str, str]]
) -> AutomationCore:
    message = f"No sign of life for {silence.total_seconds():.0f} seconds. The next run goes on from its checkpoints."
    return _automation(
        name,
        "Marks a chartlake run as crashed when it has gone silent.",
        trigger={
            "posture": "Proactive",
            "match_related": related,
            "after": {f"prefect.flow-run.{event}" for event in after},
            "expect": {"prefect.flow-run.*"},
            "within": silence,
        },
        action={"type": "change-flow-run-state", "state": "CRASHED", "message": message},
    )


def _crash_notice(url: SecretStr) -> AutomationCore:
    block = Webhook(url=url, headers={"Content-Type": "application/json"})
    text = "chartlake: Run {{ flow_run.id }} of {{ flow.name }} crashed. Check its worker; finished pages are kept."
    return _automation(
        CRASH_NOTICE,
        "Tells failure_webhook of a crashed chartlake run, which cannot do so itself.",
        trigger={
            "posture": "Reactive",
            "match_related": [_OUR_FLOWS, _NO_PART],
            "expect": {"prefect.flow-run.Crashed"},
        },
        action={
            "type": "call-webhook",
            "block_document_id": block.save(WEBHOOK_BLOCK, overwrite=True),
            "payload": json.dumps({"event": "run_crashed", "text": text}),
        },
    )


def _automation(name: str, description: str, trigger: dict[str, Any], action: dict[str, Any]) -> AutomationCore:
    each_run = {"match": {"prefect.resource.id": "prefect.flow-run.*"}, "for_each": {"prefect.resource.id"}}
    return AutomationCore.model_validate(
        {
            "name": name,
            "description": description,
            "trigger": {"type": "event", **each_run, **trigger},
            "actions": [action],
        }
    )


def _apply(client: SyncPrefectClient, wanted: AutomationCore) -> str:
    before = next(iter(client.read_automations_by_name(wanted.name)), None)
    if before is None:
        client.create_automation(wanted)
        return "created"
    compared = {"description", "enabled", "trigger", "actions"}
    # An update would also forget the runs that the automation is watching.
    if before.model_dump(include=compared) == wanted.model_dump(include=compared):
        return "unchanged"
    client.update_automation(before.id, wanted)
    return "updated"
