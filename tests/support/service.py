"""`chartlake serve`, started as a user starts it."""

import signal
import ssl
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support import commands
from tests.support.minio import wait_until

TOKEN = "desk-token-0123456789"


class RunningService:
    def __init__(self, folder, *flags, authority=None, environment=None, **settings):
        self.folder = Path(folder)
        settings = {"api_token": TOKEN, "service_folder": folder, **settings}
        variables = {f"CHARTLAKE_{name.upper()}": value for name, value in settings.items()}
        self.process = commands.start("serve", "--port", 0, *flags, **variables, **environment or {})
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        self.client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=600,
            verify=ssl.create_default_context(cafile=authority),
            trust_env=False,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        )

    def ready(self):
        wait_until(lambda: self.client.get("/v1/health").is_success, what="the service")
        return self

    def post(self, file, headers=None, **query):
        content = file.read_bytes() if isinstance(file, Path) else file
        return self.client.post(
            "/v1/ocr/document", files={"file": ("张三 scan", content)}, params=query, headers=headers
        )

    def job_when(self, job, condition=lambda job: job["expires_at"]):
        return wait_until(lambda: condition(now := self.client.get(job["url"]).json()) and now, 300, "the job")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == f"chartlake_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [
            each
            for each in children
            if commands.is_alive(each) and "chartlake.tasks.workers.worker_main" in each.cmdline()
        ]

    def stop(self, how=signal.SIGTERM):
        """Returns what it wrote to stderr."""
        self.process.send_signal(how)
        return self.process.communicate(timeout=120)[1]

    def __enter__(self):
        return self.ready()

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop(signal.SIGKILL)
        self.client.close()
