# The OCR service. Its replicas share one volume, so that any of them finishes or reports any job.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ocr
spec:
  selector:
    matchLabels: {app: ocr, track: stable}
  template:
    metadata:
      labels: {app: ocr, track: stable}
    spec:
      # Above the time limit of a short upload, so that draining is never cut off.
      terminationGracePeriodSeconds: 400
      containers:
        - name: service
          # For GPUs: chartlake-gpu, with nvidia.com/gpu among the limits and an --engine.
          image: chartlake-cpu
          command: [chartlake, serve, --host, 0.0.0.0, --port, "8080"]
          ports: [{name: http, containerPort: 8080}]
          env: [{name: CHARTLAKE_SERVICE_FOLDER, value: /var/lib/chartlake}]
          envFrom:
            - configMapRef: {name: chartlake-settings}
            - secretRef: {name: chartlake-secrets}
          readinessProbe:
            httpGet: {path: /v1/health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 60
          lifecycle:
            # Requests still arrive for a moment after a pod is taken out of its Service.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {memory: 12Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ocr
spec:
  selector: {app: ocr}
  ports: [{name: http, port: 8080}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ocr-jobs
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
---
# The metric comes from monitoring/prometheus-adapter.yaml.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ocr
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ocr}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: chartlake_pages_waiting}
        # Jobs alone keep as many pages waiting as a replica reads at once, and more replicas would not speed one up.
        target: {type: AverageValue, averageValue: "8"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 600}
