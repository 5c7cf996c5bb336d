# Workers for a Prefect server and an S3 store that the site already has. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chartlake
resources: [deploy.yaml, workers.yaml, models.yaml, dask.yaml]
# For the OCR service, add service.yaml, and put CHARTLAKE_API_TOKEN among the secrets.

images:
  - {name: chartlake-cpu, newName: registry.example.org/chartlake, newTag: cpu}
  - {name: chartlake-gpu, newName: registry.example.org/chartlake, newTag: gpu}

replicas:
  - {name: worker-cpu, count: 1}
  # For one GPU: 1 here, and --gpu in deploy.yaml.
  - {name: worker-gpu, count: 0}
  # For several: one scheduler, a Dask worker for each GPU, and the three settings that are commented out below.
  - {name: dask-scheduler, count: 0}
  - {name: dask-worker, count: 0}

configMapGenerator:
  - name: chartlake-settings
    literals:
      - PREFECT_API_URL=http://prefect-server.prefect:4200/api
      - AWS_ENDPOINT_URL=https://s3.example.org
      - AWS_DEFAULT_REGION=us-east-1
      - CHARTLAKE_SOURCE=s3://chartlake-scans
      - CHARTLAKE_LAKE=s3://chartlake-lake
      # As many as the CPUs that workers.yaml requests.
      - CHARTLAKE_WORKERS=4
      - HF_HOME=/home/chartlake/models
      # - CHARTLAKE_DASK_SCHEDULER=tcp://dask-scheduler:8786
      # - CHARTLAKE_ENGINE=paddleocr-vl
      # - CHARTLAKE_CASCADE=pages

patches:
  # What every pod has in common.
  - target: {kind: Deployment|Job}
    patch: |-
      # A Service named chartlake-* would otherwise turn up as CHARTLAKE_* variables, and Dask's as DASK_* settings.
      - {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
      - {op: add, path: /spec/template/spec/automountServiceAccountToken, value: false}
      # The pod's first process then reaps the children of a run that was killed.
      - {op: add, path: /spec/template/spec/shareProcessNamespace, value: true}
      - op: add
        path: /spec/template/spec/securityContext
        value: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: home, emptyDir: {}}, {name: scratch, emptyDir: {}}]
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{name: home, mountPath: /home/chartlake}, {name: scratch, mountPath: /tmp}]
      - op: add
        path: /spec/template/spec/containers/0/securityContext
        value: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
  # If CHARTLAKE_ENGINE names a large model, add worker-cpu: its runs work out the fingerprint from the same files.
  - target: {kind: Deployment, name: worker-gpu|dask-worker|ocr}
    patch: |-
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: models, persistentVolumeClaim: {claimName: models}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: models, mountPath: /home/chartlake/models}}
  - target: {kind: Deployment, name: ocr}
    patch: |-
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: jobs, persistentVolumeClaim: {claimName: ocr-jobs}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: jobs, mountPath: /var/lib/chartlake}}
