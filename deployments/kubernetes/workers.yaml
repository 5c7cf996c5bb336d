# Prefect's workers. Each runs its pool's flows as processes in its own pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-cpu
spec:
  selector:
    matchLabels: {app: worker-cpu}
  template:
    metadata:
      labels: {app: worker-cpu}
    spec:
      containers:
        - name: worker
          image: chartlake-cpu
          envFrom:
            - configMapRef: {name: chartlake-settings}
            - secretRef: {name: chartlake-secrets}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 16Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-gpu
spec:
  # A new pod could not get the GPU while the old one holds it.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: worker-gpu}
  template:
    metadata:
      labels: {app: worker-gpu}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: worker
          image: chartlake-gpu
          envFrom:
            - configMapRef: {name: chartlake-settings}
            - secretRef: {name: chartlake-secrets}
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {memory: 24Gi, nvidia.com/gpu: 1}
