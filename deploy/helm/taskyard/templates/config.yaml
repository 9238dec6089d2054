{{- range list "server" "worker" }}
{{- $part := dict "root" $ "component" . }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "taskyard.metadata" $part | nindent 2 }}
data:
  taskyard.yaml: |
    {{- include "taskyard.config" $part | nindent 4 }}
{{- end }}
