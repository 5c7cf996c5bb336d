"""The alert rules under promtool, and the dashboard against a real Prometheus."""

import json
import shutil
import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from chartlake.errors import ChartlakeError
from chartlake.metrics import REGISTRY
from chartlake.settings import Settings
from chartlake.storage import open_store
from flows.pipeline import Pipeline
from models.gpus import GpuLoad
from samples import write_lines
from tasks.monitoring import machine
from tasks.monitoring.publishing import RunMetrics
from tests.support.minio import answers, conda_program, free_port, wait_until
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


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_PUT(self):
        self.server.pushes.append((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def files(tmp_path):
    """Serves a folder, as node_exporter does, and takes pushes, as a Pushgateway does."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path / "metrics")) as server:
        server.pushes, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def promtool(*arguments):
    run = subprocess.run([conda_program("promtool", "prometheus"), *arguments], capture_output=True, text=True)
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


def test_a_run_publishes_its_metrics_and_a_failed_one_keeps_the_last_success(source, lake, ingest, files, monkeypatch):
    source.mkdir()
    write_lines(source / "张三.pdf", ORDER)
    (source / "cut.pdf").write_bytes(b"")
    before = REGISTRY.get_sample_value("chartlake_failures_total", {"cause": "empty_file"})
    gateway = {"metrics_gateway": f"http://{files.address}"}
    finished = ingest(source, lake, **gateway).run.finished_at.timestamp()

    (path, first), *_, (_, last) = files.pushes
    assert path.startswith("/metrics/job/chartlake/") and "张三" not in last
    assert [value_in(text, "chartlake_run_in_progress", command="ingest") for text in (first, last)] == [1, 0]
    assert value_in(last, "chartlake_failures_total", cause="empty_file") == before + 1
    for name, labels in (("pages_total", {"outcome": "read"}), ("values_total", {"status": "accepted"})):
        assert value_in(last, f"chartlake_{name}", **labels) > value_in(first, f"chartlake_{name}", **labels)

    def fail(*_):
        raise ChartlakeError("The source is gone.")

    monkeypatch.setattr(Pipeline, "_delete", fail)
    with pytest.raises(ChartlakeError):
        ingest(source, lake, **gateway)
    successes = [
        value_in(text, "chartlake_last_success_timestamp_seconds") for text in (first, last, files.pushes[-1][1])
    ]
    assert successes == [0, pytest.approx(finished, abs=0.01), pytest.approx(finished, abs=0.01)]


def test_a_gateway_that_is_down_costs_a_warning(source, lake, ingest, caplog):
    source.mkdir()
    write_lines(source / "order.pdf", ORDER)
    assert ingest(source, lake, metrics_gateway=f"http://127.0.0.1:{free_port()}").run.documents_landed == 1
    assert caplog.text.count("Check metrics_gateway") == 1


def test_every_query_of_the_dashboard_has_data(tmp_path, source, lake, ingest, files, monkeypatch):
    source.mkdir()
    order = write_lines(source / "order.pdf", ORDER)
    ingest(source, lake)
    # The one thing that is made up: the tests cannot count on a GPU.
    monkeypatch.setattr(machine, "gpu_loads", lambda: [GpuLoad("0", 6 << 30, 24 << 30, 0.5)])
    run = RunMetrics(Settings(metrics_folder=tmp_path / "metrics"), open_store(lake), "ingest")
    folder, address = shutil.copytree(FOLDER, tmp_path / "monitoring"), f"127.0.0.1:{free_port()}"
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
        [textfile] = (tmp_path / "metrics").iterdir()
        config = (folder / "prometheus.yaml").read_text().replace("15s", "1s")
        config = config.replace("127.0.0.1:8080", service.url.removeprefix("http://"))
        config = config.replace("127.0.0.1:9091", files.address) + f"    metrics_path: /{textfile.name}\n"
        (folder / "prometheus.yaml").write_text(config)
        promtool("check", "config", folder / "prometheus.yaml")
        flags = [f"--config.file={folder}/prometheus.yaml", f"--web.listen-address={address}"]
        program = [conda_program("prometheus", "prometheus"), *flags]
        with subprocess.Popen(program, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
            try:
                wait_until(lambda: answers(f"http://{address}/-/ready"), what="Prometheus")
                for _ in range(60):
                    assert (service.post(order).status_code, service.post(b"").status_code) == (200, 422)
                    if not (empty := [query for query in queries if not has_data(query)]):
                        break
                    time.sleep(1)
                assert (empty, has_data("chartlake_no_such_metric")) == ([], False)
            finally:
                prometheus.kill()
