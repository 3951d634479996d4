# For `kubectl patch deployment NAME --patch-file`: mounts the ConfigMap jwt-split in the sidecar.
spec:
  template:
    metadata:
      labels:
        jwt-split: mounted
      annotations:
        sidecar.istio.io/userVolume: '{"jwt-split": {"configMap": {"name": "jwt-split"}}}'
        sidecar.istio.io/userVolumeMount: '{"jwt-split": {"mountPath": "/var/local/lib/jwt-split", "readOnly": true}}'
