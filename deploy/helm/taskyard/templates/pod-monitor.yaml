{{- if .Values.podMonitor.enabled }}
{{- $part := dict "root" . "component" "server" -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "taskyard.metadata" $part | nindent 2 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "taskyard.selector" $part | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: {{ quote .Values.secretName }}, key: TASKYARD_OPERATOR_KEY}
{{- end }}
