{{- $part := dict "root" . "component" "worker" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "taskyard.metadata" $part | nindent 2 }}
spec:
  {{- /* An upgrade would otherwise undo the autoscaler's choice. */}}
  {{- if not .Values.worker.autoscaling }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  {{- /* A worker has no port to probe. One that cannot work exits, and this makes a rollout notice. */}}
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "taskyard.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "taskyard.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "taskyard.pod" $part | nindent 6 }}
      {{- if .Values.worker.bubblewrap }}
      hostUsers: false
      {{- end }}
      containers:
        - name: worker
          {{- include "taskyard.container" $part | nindent 10 }}
          args: [worker, --config, /etc/taskyard/taskyard.yaml]
          env:
            - name: TASKYARD_URL
              value: http://{{ include "taskyard.name" . }}-server:7420
            - name: TASKYARD_WORKER_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.secretName }}, key: TASKYARD_WORKER_KEY}
            {{- with .Values.worker.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
