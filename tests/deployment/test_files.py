"""The container, compose, Kubernetes and CI files, checked by their own tools. Nothing is built or started."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import prefect.settings
import pytest
import yaml

from chartlake.models.vlm.family import all_families
from chartlake.settings import Settings
from tests.support.minio import conda_program

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deployments"
PROGRAMS = Path(sys.executable).parent
SECRETS = [
    line[:-1] for line in (FOLDER / "env.example").read_text().splitlines() if line.endswith("=") and line[0] != "#"
]


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compose_config(secrets):
    command = [conda_program("docker-compose", "docker-compose"), "--file", FOLDER / "compose.yaml", "--profile", "*"]
    variables = {name: f"value-of-{name}" for name in secrets}
    return json.loads(output_of(*command, "--env-file", os.devnull, "config", "--format", "json", env=variables))


def unknown_settings(variables):
    known = {f"CHARTLAKE_{name.upper()}" for name in Settings.model_fields}
    ours = {name for name in variables if name.startswith(("CHARTLAKE_", "PREFECT_"))}
    return {name for name in ours - known if not hasattr(prefect.settings, name)}


def test_dockerfiles_pass_hadolint():
    files = sorted(FOLDER.rglob("Dockerfile*"))
    assert len(files) == 3
    assert output_of(PROGRAMS / "hadolint", *files) == ""


def test_workflows_pass_actionlint():
    assert output_of(conda_program("actionlint", "actionlint"), *(ROOT / ".github/workflows").glob("*.yml")) == ""


def test_compose_file_is_valid_and_keeps_to_its_host():
    services = compose_config(SECRETS)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", ())} == {"127.0.0.1"}
    assert not unknown_settings(name for service in services for name in service["environment"])
    for build in filter(None, (service.get("build") for service in services)):
        assert Path(build["context"], build["dockerfile"]).is_file()


@pytest.mark.parametrize("missing", SECRETS)
def test_no_password_has_a_default(missing):
    with pytest.raises(AssertionError, match=f"{missing} is missing a value"):
        compose_config(set(SECRETS) - {missing})


def test_each_large_model_has_a_server_under_the_name_that_chartlake_asks_for():
    command = [conda_program("docker-compose", "docker-compose"), "--file", FOLDER / "model-servers.yaml"]
    shown = output_of(*command, "--profile", "by-name", "config", "--format", "json", env={"MODEL_SERVER_KEY": "key"})
    for name, family in all_families().items():
        model, *flags = json.loads(shown)["services"][name]["command"]
        options = dict(flag.partition("=")[::2] for flag in flags)
        assert options.get("--served-model-name", model) == family.model
        assert ("--logits_processors" in options) == bool(family.sampling.ngram_ban)


def test_kubernetes_manifests_are_valid(tmp_path):
    folder, kustomize = (
        shutil.copytree(FOLDER / "kubernetes", tmp_path / "all"),
        conda_program("kustomize", "kustomize"),
    )
    assert "HorizontalPodAutoscaler" not in output_of(kustomize, "build", folder)
    listing = folder / "kustomization.yaml"
    listing.write_text(listing.read_text().replace("dask.yaml]", "dask.yaml, service.yaml]"))
    built = output_of(kustomize, "build", folder)
    (tmp_path / "built.yaml").write_text(built)
    objects = list(yaml.safe_load_all(built))
    assert output_of(PROGRAMS / "kubernetes-validate", "--strict", tmp_path / "built.yaml").count("passed") == len(
        objects
    )

    pods = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]
        for each in objects
        if "template" in each.get("spec", ())
    }
    assert all(pod["enableServiceLinks"] is False and pod["securityContext"]["runAsNonRoot"] for pod in pods.values())
    assert not unknown_settings(next(each["data"] for each in objects if each["kind"] == "ConfigMap"))
    assert "/var/lib/chartlake" in [mount["mountPath"] for mount in pods["ocr"]["containers"][0]["volumeMounts"]]
    cache = next(each["data"]["HF_HOME"] for each in objects if each["kind"] == "ConfigMap")
    for pod in (pods[name] for name in ("worker-gpu", "dask-worker", "ocr")):
        assert {"name": "models", "mountPath": cache} in pod["containers"][0]["volumeMounts"]
        assert {"name": "models", "persistentVolumeClaim": {"claimName": "models"}} in pod["volumes"]
    dask = pods["dask-worker"]["containers"][0]
    assert f"--resources {Settings().dask_resource}=1" in " ".join(dask["command"])
    assert dask["resources"]["limits"]["nvidia.com/gpu"] == 1
