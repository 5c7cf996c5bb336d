"""The alert rules under promtool, and the dashboard against a real Prometheus."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from chartlake.errors import ChartlakeError
from chartlake.flows.pipeline import Pipeline
from chartlake.metrics import REGISTRY
from chartlake.models.gpus import GpuLoad
from chartlake.runs.monitoring import machine
from chartlake.runs.monitoring.publishing import RunMetrics
from chartlake.settings import Settings
from chartlake.storage import open_store
from samples import write_lines
from tests.support.debian import debian_program
from tests.support.minio import answers, free_port, wait_until
from tests.support.service import TOKEN, RunningService

FOLDER = Path(__file__).parents[2] / "deployments/monitoring"
ORDER = ["Prescription", "MRN: 40000123", "Medications: Digoxin 0.125 mg once daily"]
LAST_SUCCESS = 'chartlake_last_success_timestamp_seconds{lake="a",command="ingest"}'
GPU = {"chartlake_gpu_memory_total_bytes": "100x99"}
QUEUE, UP = "chartlake_queue_length", 'up{job="chartlake-service"}'
# For each alert: the minutes to watch, the series that set it off, and others that must not.
CASES = {
    "ChartlakeGpuMemoryHigh": (99, *({"chartlake_gpu_memory_used_bytes": f"{used}x99", **GPU} for used in (80, 79))),
    "ChartlakeQueueGrowing": (99, {QUEUE: "0+2x99"}, {QUEUE: "500x99"}, {QUEUE: "0x10 900-9x89"}),
    "ChartlakeNoSuccessfulRun": (1500, {LAST_SUCCESS: "0x1500"}, {LAST_SUCCESS: "0x1400 84000x99"}),
    "ChartlakeRunsNotReported": (1500, {UP: "1x1500"}, {LAST_SUCCESS: "0x1500"}),
    "ChartlakeServiceDown": (99, {UP: "0x99"}, {UP: "1x10 0 1x88"}),
}


@contextmanager
def running(program, *flags, cwd):
    address = f"127.0.0.1:{free_port()}"
    command = [debian_program(program, program), f"--web.listen-address={address}", *flags]
    with subprocess.Popen(command, cwd=cwd, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: answers(f"http://{address}/metrics"), what=program)
            yield address
        finally:
            process.kill()


@pytest.fixture
def gateway(tmp_path):
    with running("prometheus-pushgateway", "--persistence.file=", cwd=tmp_path) as address:
        yield address


def scrape(address):
    return httpx.get(f"http://{address}/metrics", trust_env=False).text


def promtool(*arguments):
    run = subprocess.run(
        [debian_program("promtool", "promtool", "prometheus"), *arguments], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


def value_in(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    rules = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
    assert {rule["alert"] for rule in rules} == set(CASES)
    tests = []
    for alert, (minutes, firing, *calm) in CASES.items():
        ever = f'count(count_over_time(ALERTS{{alertname="{alert}",alertstate="firing"}}[{minutes}m])) or vector(0)'
        for series in (firing, *calm):
            expected = [{"labels": "{}", "value": int(series is firing)}]
            inputs = [{"series": name, "values": text} for name, text in series.items()]
            check = {"expr": ever, "eval_time": f"{minutes}m", "exp_samples": expected}
            tests.append({"interval": "1m", "input_series": inputs, "promql_expr_test": [check]})
    (tmp_path / "tests.yaml").write_text(json.dumps({"rule_files": [str(FOLDER / "alerts.yaml")], "tests": tests}))
    promtool("check", "rules", FOLDER / "alerts.yaml")
    promtool("test", "rules", tmp_path / "tests.yaml")


@pytest.mark.slow
def test_a_run_publishes_its_metrics_and_a_failed_one_keeps_the_last_success(
    source, lake, ingest, gateway, monkeypatch
):
    def fail(*_):
        raise ChartlakeError("The source is gone.")

    source.mkdir()
    write_lines(source / "张三.pdf", ORDER)
    (source / "cut.pdf").write_bytes(b"")
    before, folder = generate_latest(REGISTRY).decode(), source.with_name("metrics")
    outlets = {"metrics_gateway": f"http://{gateway}", "metrics_folder": folder}
    finished = ingest(source, lake, **outlets).run.finished_at.timestamp()

    textfile = ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={folder}"]
    with running("prometheus-node-exporter", *textfile, cwd=folder) as exporter:
        texts = scrape(gateway), scrape(exporter)
    rises = [
        ("failures", "cause", "empty_file", 1),
        ("pages", "outcome", "read", 1),
        ("values", "status", "accepted", 2),
    ]
    for text, (name, label, kind, rise) in product(texts, rises):
        now, then = (value_in(each, f"chartlake_{name}_total", **{label: kind}) for each in (text, before))
        assert (now - then, "张三" in text) == (rise, False)

    monkeypatch.setattr(Pipeline, "_delete", fail)
    with pytest.raises(ChartlakeError):
        ingest(source, lake, **outlets)
    assert value_in(scrape(gateway), LAST_SUCCESS.partition("{")[0], lake=str(lake)) == pytest.approx(
        finished, abs=0.01
    )


@pytest.mark.slow
def test_a_gateway_that_is_down_costs_a_warning(source, lake, ingest, caplog):
    source.mkdir()
    write_lines(source / "order.pdf", ORDER)
    assert ingest(source, lake, metrics_gateway=f"http://127.0.0.1:{free_port()}").run.documents_landed == 1
    assert caplog.text.count("Check metrics_gateway") == 1


@pytest.mark.slow
def test_every_query_of_the_dashboard_has_data(tmp_path, source, lake, ingest, gateway, monkeypatch):
    source.mkdir()
    order = write_lines(source / "order.pdf", ORDER)
    ingest(source, lake)
    # The one thing that is made up: the tests cannot count on a GPU.
    monkeypatch.setattr(machine, "gpu_loads", lambda: [GpuLoad("0", 6 << 30, 24 << 30, 0.5)])
    run = RunMetrics(Settings(metrics_gateway=f"http://{gateway}"), open_store(lake), "ingest")
    folder = shutil.copytree(FOLDER, tmp_path / "monitoring")
    (folder / "token").write_text(TOKEN)
    panels = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    queries += [
        yaml.safe_load((FOLDER / "prometheus-adapter.yaml").read_text())["rules"][0]["metricsQuery"]
        .replace("<<.Series>>", QUEUE)
        .replace("<<.GroupBy>>", "instance")
        .replace("<<.LabelMatchers>>", 'job="chartlake-service"')
    ]

    def has_data(query):
        asked = {"query": query.replace("$__rate_interval", "2m")}
        answer = httpx.get(f"http://{address}/api/v1/query", params=asked, trust_env=False).raise_for_status().json()
        return any(series["value"][1] != "NaN" for series in answer["data"]["result"])

    with RunningService(tmp_path / "service") as service, run.published():
        config = (folder / "prometheus.yaml").read_text().replace("15s", "1s").replace("127.0.0.1:9091", gateway)
        (folder / "prometheus.yaml").write_text(config.replace("127.0.0.1:8080", service.url.removeprefix("http://")))
        promtool("check", "config", folder / "prometheus.yaml")
        with running("prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data", cwd=folder) as address:
            wait_until(lambda: answers(f"http://{address}/-/ready"), what="Prometheus")
            for _ in range(60):
                assert (service.post(order).status_code, service.post(b"").status_code) == (200, 422)
                if not (empty := [query for query in queries if not has_data(query)]):
                    break
                time.sleep(1)
            assert (empty, has_data("chartlake_no_such_metric")) == ([], False)
