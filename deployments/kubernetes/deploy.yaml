apiVersion: batch/v1
kind: Job
metadata:
  name: deploy
spec:
  # A Job cannot be edited, so it clears itself away for the next `kubectl apply`.
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: deploy
          image: chartlake-cpu
          command: [chartlake, deploy]
          envFrom:
            - configMapRef: {name: chartlake-settings}
            - secretRef: {name: chartlake-secrets}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
