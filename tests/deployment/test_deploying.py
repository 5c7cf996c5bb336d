"""`chartlake deploy` against a real server, and runs by a real process worker."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest
from prefect import flow
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments import run_deployment
from prefect.events.schemas.automations import AutomationCore
from prefect.states import AwaitingRetry, Completed, Pending, Running, Scheduled

import chartlake
from chartlake import open_lake
from chartlake.apps.deploying.automations import CRASH_NOTICE, DEAD_RUNS, STUCK_RUNS
from chartlake.flows.ingest import ingest
from chartlake.storage import open_store
from chartlake.tasks.landing.creation import create_lake
from samples import write_lines
from tests.support.lakes import by_name, put, record
from tests.support.minio import wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
INGEST, GPU_INGEST = "chartlake-ingest/cpu", "chartlake-ingest/gpu"
BACKFILL, RETENTION = "chartlake-backfill/cpu", "chartlake-retention/daily"
PART = "chartlake-backfill-part/cpu"
FAR_OFF = ("--cron", "0 0 29 2 *")
ON_GPU = {"device": "cuda", "engine": "paddleocr-vl", "cascade": "pages"}


@flow(name="payroll")
def foreign_flow():
    pass


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    write_lines(tmp_path / "inbox/Fictional-Zebulon.pdf", ["Clinic note", "The wound is healing well."])
    return tmp_path / "inbox"


@pytest.fixture
def webhook(monkeypatch):
    """Sets failure_webhook. Gives the list of the messages that reach it."""
    messages = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            messages.append(body | {"type": self.headers["Content-Type"]})
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever).start()
        monkeypatch.setenv("CHARTLAKE_FAILURE_WEBHOOK", f"http://127.0.0.1:{receiver.server_port}/hook-token")
        yield messages
        receiver.shutdown()


@contextmanager
def worker(server, **variables):
    """Leaving it kills the worker and its runs together, as the loss of their host would."""
    process = psutil.Popen(
        [sys.executable, "-m", "prefect", "worker", "start", "--type", "process", "--pool", "chartlake-cpu"],
        cwd=server.database.parent,
        env=os.environ | server.variables | {"PREFECT_WORKER_QUERY_SECONDS": "1", "CHARTLAKE_WORKERS": "1"} | variables,
    )
    try:
        yield
    finally:
        process.suspend()
        for each in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def stored(server, name):
    return server.client.read_deployment_by_name(name)


def new_run(server, name):
    return server.client.create_flow_run_from_deployment(stored(server, name).id)


def may_start(server, name):
    """Asks for a new run's turn, as a worker does."""
    return server.client.set_flow_run_state(new_run(server, name).id, Pending()).state.is_pending()


def await_state(server, run, or_running=False):
    """Waits for the run's final state."""

    def reached():
        state = server.client.read_flow_run(run.id).state
        time.sleep(0.2)
        return state if state.is_final() or (or_running and state.is_running()) else None

    return wait_until(reached, seconds=300, what="the run's state")


def hurry(server, name):
    """Cuts an automation's patience to the least that Prefect allows."""
    rule = server.client.read_automations_by_name(name)[0]
    rule.trigger.within = timedelta(seconds=10)
    server.client.update_automation(rule.id, AutomationCore(name=name, trigger=rule.trigger, actions=rule.actions))


def changes_in(output):
    return {line.split(": ")[1].split(".")[0] for line in output.splitlines() if line.startswith(("Deploy", "Auto"))}


def test_the_schedule_starts_a_run_that_lands_a_document(server, deploy, inbox, tmp_path):
    output = deploy("--interval", "10s")
    assert "every 10 seconds" in output
    assert output.endswith("prefect worker start --type process --pool chartlake-cpu\n")

    def finished():
        time.sleep(0.5)
        runs = server.client.read_flow_runs()
        return [run for run in runs if run.state.is_final() and not run.state.is_cancelled()]

    with worker(server, CHARTLAKE_SOURCE=str(inbox), CHARTLAKE_LAKE=str(tmp_path / "lake")):
        run = wait_until(finished, seconds=300, what="a scheduled run")[0]

    assert run.state.is_completed(), run.state.message
    assert run.auto_scheduled
    assert "healing well" in open_lake(tmp_path / "lake").table("pages").text.item()
    assert stored(server, GPU_INGEST).id not in {each.deployment_id for each in server.client.read_flow_runs()}
    assert b"Zebulon" not in server.stored_bytes()


def test_a_run_killed_with_its_worker_is_marked_crashed_and_blocks_no_other(server, deploy, webhook, inbox, tmp_path):
    client = server.client
    deploy(inbox, tmp_path / "lake", *FAR_OFF)
    rule = client.read_automations_by_name(DEAD_RUNS)[0]
    heartbeat = int(stored(server, INGEST).job_variables["env"]["PREFECT_FLOWS_HEARTBEAT_FREQUENCY"])
    assert rule.trigger.within.total_seconds() >= 3 * heartbeat
    hurry(server, DEAD_RUNS)
    # Neither a command-line run, whose heartbeat is slower, nor another project's is this rule's business.
    others = [client.create_flow_run(ingest), client.create_flow_run(foreign_flow, tags=["chartlake"])]

    run = new_run(server, INGEST)
    with worker(server):
        assert await_state(server, run, or_running=True).is_running()
    assert not may_start(server, INGEST)
    for other in others:
        client.set_flow_run_state(other.id, Running())

    state = await_state(server, run)
    assert state.is_crashed()
    assert "No sign of life" in state.message
    assert may_start(server, INGEST)

    # This one goes silent after the others, so the rule has passed over them by the time it falls.
    last = client.create_flow_run(ingest, tags=["chartlake"], state=Running())
    assert await_state(server, last).is_crashed()
    assert [client.read_flow_run(other.id).state.name for other in others] == ["Running", "Running"]
    message = wait_until(lambda: webhook, what="the webhook")[0]
    assert (message["event"], message["type"]) == ("run_crashed", "application/json")
    assert f"{run.id} of chartlake-ingest" in message["text"]

    assert f"{DEAD_RUNS}: updated" in deploy()
    assert client.read_automation(rule.id).trigger.within == timedelta(seconds=90)


def test_a_run_whose_worker_died_before_starting_it_gives_up_its_turn(server, deploy):
    deploy(*FAR_OFF)
    hurry(server, STUCK_RUNS)
    run = new_run(server, INGEST)
    server.client.set_flow_run_state(run.id, Pending())
    assert await_state(server, run).is_crashed()
    assert may_start(server, INGEST)


def test_the_retention_deployment_prunes_old_runs_of_chartlake_alone(server, deploy, inbox, tmp_path):
    def finished_run(of_flow, days_ago):
        run = server.client.create_flow_run(
            of_flow, state=Scheduled(scheduled_time=datetime.now(UTC) - timedelta(days_ago))
        )
        server.client.set_flow_run_state(run.id, Completed(), force=True)
        return run.id

    create_lake(open_store(tmp_path / "lake"))
    (tmp_path / "site.toml").write_text("prefect_history_days = 7")
    deploy(inbox, tmp_path / "lake", "--config", tmp_path / "site.toml", *FAR_OFF)
    old, recent, foreign = finished_run(ingest, 8), finished_run(ingest, 6), finished_run(foreign_flow, 8)

    with worker(server):
        state = await_state(server, new_run(server, RETENTION))

    assert state.is_completed(), state.message
    assert {old, recent, foreign} & {run.id for run in server.client.read_flow_runs()} == {recent, foreign}


def test_the_report_deployment_covers_a_week_and_its_summary_is_pruned_with_it(server, deploy, inbox, tmp_path):
    def complete(name):
        run = new_run(server, name)
        wait_until(lambda: server.client.read_flow_run(run.id).state.is_final(), seconds=300, what=name)
        assert (state := server.client.read_flow_run(run.id).state).is_completed(), state.message

    create_lake(open_store(tmp_path / "lake"))
    (tmp_path / "site.toml").write_text('prefect_history_days = 0\nreport_language = "zh"')
    output = deploy(inbox, tmp_path / "lake", "--config", tmp_path / "site.toml", *FAR_OFF)
    assert 'chartlake-report/weekly: created. Pool chartlake-cpu, at "0 6 * * 1"' in output

    with worker(server):
        complete("chartlake-report/weekly")
        (summary,) = [each for each in server.client.read_artifacts() if each.key == "chartlake-period-report"]
        complete(RETENTION)

    (page,) = tmp_path.glob("lake/reports/period-*/report.html")
    scope = json.loads(page.with_suffix(".json").read_bytes())["scope"]
    assert datetime.fromisoformat(scope["until"]) - datetime.fromisoformat(scope["since"]) == timedelta(days=7)
    assert (summary.data.startswith("## 需要查看"), str(page) in summary.data) == (True, True)
    assert server.client.read_artifacts() == []


def test_a_backfill_does_not_block_the_scheduled_run(server, deploy):
    deploy(*FAR_OFF)
    assert may_start(server, BACKFILL)
    assert not may_start(server, BACKFILL)
    assert may_start(server, INGEST)


@pytest.mark.parametrize("flags", [(), ("--interval", "15m", "--timezone", "asia/shanghai", "--gpu", "--delete")])
def test_deploying_twice_changes_nothing(server, deploy, webhook, flags):
    def everything():
        client = server.client
        return [
            sorted((each.model_dump() for each in found), key=lambda each: each["id"])
            for found in (client.read_deployments(), client.read_automations(), client.read_work_pools())
        ]

    assert changes_in(deploy(*flags)) == {"created"}
    before = everything()
    assert changes_in(deploy(*flags)) == {"unchanged"}
    assert everything() == before
    assert [len(found) for found in before] == [8, 3, 2]


def test_choices_reach_the_flows_that_take_them(server, deploy, inbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("site.toml").write_text('pdf_passwords = ["open-sesame"]\nfailure_webhook = "http://127.0.0.1/hook-token"')
    deploy()
    deploy("inbox", "lake", "--config", "site.toml", "--delete", "--cron", "5 2 * * *", "--timezone", "Asia/Shanghai")

    for_all = {"lake": str(tmp_path / "lake"), "config": str(tmp_path / "site.toml")}
    assert stored(server, RETENTION).parameters == for_all
    assert stored(server, BACKFILL).parameters == for_all | {"source": str(inbox)}
    on_gpu = {"source": str(inbox), "delete": True, "options": ON_GPU}
    assert stored(server, GPU_INGEST).parameters == for_all | on_gpu
    assert stored(server, INGEST).schedules[0].schedule == CronSchedule(cron="5 2 * * *", timezone="Asia/Shanghai")
    assert stored(server, RETENTION).schedules[0].schedule == CronSchedule(cron="30 3 * * *", timezone="Asia/Shanghai")
    assert b"open-sesame" not in server.stored_bytes()
    assert b"hook-token" not in server.stored_bytes()

    assert f"{CRASH_NOTICE}: removed" in deploy()
    assert {each.name for each in server.client.read_automations()} == {DEAD_RUNS, STUCK_RUNS}
    assert not server.client.read_block_documents()
    assert stored(server, INGEST).parameters == {}


def test_the_chosen_pool_a_pause_and_added_schedules_outlast_a_new_deploy(server, deploy):
    def switches():
        return [stored(server, name).schedules[0].active for name in (INGEST, GPU_INGEST, RETENTION, BACKFILL)]

    assert "--pool chartlake-gpu" in deploy("--gpu")
    retention = stored(server, RETENTION)
    server.client.update_deployment_schedule(retention.id, retention.schedules[0].id, active=False)
    server.client.create_deployment_schedules(stored(server, BACKFILL).id, [(CronSchedule(cron="0 22 * * *"), True)])

    deploy("inbox-on-the-workers", "lake", "--timezone", "Europe/Paris")
    assert switches() == [False, True, False, True]
    deploy("--cpu")
    assert switches() == [True, False, False, True]


def test_plain_prefect_deploy_makes_the_same_deployments(server, deploy):
    def essentials():
        fields = {"name", "flow_id", "entrypoint", "pull_steps", "path", "parameters", "tags", "job_variables"}
        return {
            (each.flow_id, each.name): (
                each.model_dump(include=fields | {"work_pool_name", "concurrency_options", "parameter_openapi_schema"}),
                each.global_concurrency_limit and each.global_concurrency_limit.limit,
                [(timing.slug, timing.schedule, timing.active) for timing in each.schedules],
            )
            for each in server.client.read_deployments()
        }

    deploy()
    ours = essentials()
    for deployment in server.client.read_deployments():
        server.client.delete_deployment(deployment.id)
    command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
    subprocess.run(command, cwd=ROOT, env=os.environ | server.variables, check=True)
    assert essentials() == ours


def test_a_stored_deployment_runs_and_its_starter_reads_the_summary(server, deploy, inbox, tmp_path):
    deploy(inbox, tmp_path / "lake", *FAR_OFF)
    server.client.update_deployment(stored(server, INGEST).id, DeploymentUpdate(entrypoint="flows.ingest:ingest"))
    with worker(server):
        run = run_deployment(INGEST, poll_interval=0.5, timeout=300)
    assert run.state.is_completed(), run.state.message
    assert chartlake.run_summary(run) == run.state.result()
    assert chartlake.run_summary(run.id)["documents_landed"] == 1


def test_a_part_of_a_backfill_can_be_retried_as_the_ui_does(server, deploy, inbox, tmp_path, faults):
    put(inbox, "troubled.pdf", record("raise in clinical"))
    (tmp_path / "site.toml").write_text("backfill_part_pages = 1")
    deploy(inbox, tmp_path / "lake", "--config", tmp_path / "site.toml", *FAR_OFF)

    with worker(server, **faults.variables):
        assert await_state(server, new_run(server, BACKFILL)).name == "NeedsAttention"
        parts = [run for run in server.client.read_flow_runs() if run.deployment_id == stored(server, PART).id]
        assert sorted(part.state_name for part in parts if part.parent_task_run_id) == ["Completed", "NeedsAttention"]
        (part,) = (part for part in parts if part.state_name == "NeedsAttention")
        faults.switch("mended")
        assert server.client.set_flow_run_state(part.id, AwaitingRetry()).state.is_scheduled()
        assert await_state(server, part).name == "Completed"

    summary = chartlake.run_summary(part)
    assert [summary[name] for name in ("documents_landed", "documents_unchanged", "pages_read")] == [1, 0, 0]
    assert set(by_name(tmp_path / "lake").values()) == {"landed"}
