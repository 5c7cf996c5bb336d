"""A real SeaweedFS on loopback, as a second S3 server."""

import json
import subprocess

from tests.support.minio import S3Server, answers, conda_program, free_port, wait_until


class Seaweed(S3Server):
    def start(self):
        keys = {"accessKey": self.variables["AWS_ACCESS_KEY_ID"], "secretKey": self.variables["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (users := self._folder / "users.json").write_text(json.dumps({"identities": [identity]}))
        ports = [
            f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        self._process = subprocess.Popen(
            [
                *(conda_program("weed", "seaweedfs"), "server", f"-dir={self._folder}", "-ip=127.0.0.1", *ports),
                *("-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=200", "-master.peers=none"),
                *("-s3", f"-s3.config={users}", f"-s3.port={self._address.partition(':')[2]}"),
                *(f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"),
            ],
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: answers(f"http://{self._address}/status"), what="SeaweedFS")
