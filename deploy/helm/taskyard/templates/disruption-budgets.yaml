{{- range list "server" "worker" }}
{{- $part := dict "root" $ "component" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "taskyard.metadata" $part | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* No server is ready while Postgres is away, and that must not hold up a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "taskyard.selector" $part | nindent 6 }}
{{- end }}
