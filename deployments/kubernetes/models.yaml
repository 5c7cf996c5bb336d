# The weights of large models. A pod that fetched its own might get newer ones, and every page would be read again.
# Only the pods that kustomization.yaml names wait for this claim.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 50Gi}
