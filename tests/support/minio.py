"""A real MinIO on loopback: from PATH, else installed from conda-forge into `.tools/`."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120, what="a condition"):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def answers(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
            return True
    except OSError:
        return False


def conda_program(program, package):
    installed = TOOLS / package / "bin" / program
    if found := shutil.which(program) or shutil.which(installed):
        return found
    conda_install(TOOLS / package, package)
    assert installed.exists(), f"could not install {package} from conda-forge; put {program} on PATH"
    return str(installed)


def conda_install(folder, *packages):
    # In a process of its own, because rattler's threads can crash the interpreter as it exits.
    subprocess.run([sys.executable, __file__, folder, *packages], check=False)


async def _install(folder, *packages):
    import rattler

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


class S3Server:
    """A subclass has `start`."""

    def __init__(self, folder):
        self._folder = folder
        self._address = f"127.0.0.1:{free_port()}"
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://{self._address}",
            "AWS_ACCESS_KEY_ID": "test-access-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret-key",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_bucket(self, name):
        from chartlake.storage import open_store

        client = open_store(f"s3://{name}")._client
        with suppress(client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Minio(S3Server):
    def start(self):
        self._process = subprocess.Popen(
            [conda_program("minio", "minio-server"), "server", "--quiet", "--address", self._address, self._folder],
            env={
                **os.environ,
                "MINIO_ROOT_USER": self.variables["AWS_ACCESS_KEY_ID"],
                "MINIO_ROOT_PASSWORD": self.variables["AWS_SECRET_ACCESS_KEY"],
                "MINIO_UPDATE": "off",
                "MINIO_BROWSER": "off",
            },
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: answers(f"http://{self._address}/minio/health/cluster"), what="MinIO")


if __name__ == "__main__":
    asyncio.run(_install(*sys.argv[1:]))
