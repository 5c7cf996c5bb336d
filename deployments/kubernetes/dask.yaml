# A standing Dask cluster. Given no host, Dask would find its own address by aiming a socket at a public one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dask-scheduler
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: dask-scheduler}
  template:
    metadata:
      labels: {app: dask-scheduler}
    spec:
      containers:
        - name: scheduler
          image: chartlake-cpu
          command: [dask, scheduler, --host, $(POD_IP), --port, "8786", --no-dashboard]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          readinessProbe:
            tcpSocket: {port: 8786}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: dask-scheduler
spec:
  selector: {app: dask-scheduler}
  ports: [{port: 8786}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dask-worker
spec:
  # A new pod could not get the GPU while the old one holds it.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: dask-worker}
  template:
    metadata:
      labels: {app: dask-worker}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: worker
          image: chartlake-gpu
          command:
            - dask
            - worker
            - tcp://dask-scheduler:8786
            - --host=$(POD_IP)
            - --resources
            - GPU=1
            # Threads only wait on the engine's process. The resource decides how many pages it gets at once.
            - --nthreads=64
            # Kubernetes restarts a worker, and chartlake replaces an engine that has grown.
            - --no-nanny
            - --memory-limit=0
            - --no-dashboard
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          envFrom:
            - configMapRef: {name: chartlake-settings}
            - secretRef: {name: chartlake-secrets}
          resources:
            requests: {cpu: "2", memory: 6Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
---
# Dask runs the code of whoever reaches it, and its workers hold the S3 keys.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dask
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [dask-scheduler, dask-worker]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [dask-scheduler, dask-worker, worker-cpu, worker-gpu]}]
