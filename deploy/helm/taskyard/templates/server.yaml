{{- $part := dict "root" . "component" "server" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "taskyard.metadata" $part | nindent 2 }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "taskyard.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "taskyard.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "taskyard.pod" $part | nindent 6 }}
      containers:
        - name: server
          {{- include "taskyard.container" $part | nindent 10 }}
          args: [serve, --config, /etc/taskyard/taskyard.yaml]
          ports:
            - {name: http, containerPort: 7420}
          envFrom:
            - secretRef:
                name: {{ quote .Values.secretName }}
          env:
            {{- /* Named, so that a missing one stops the pod. Each server would otherwise make its own. */}}
            {{- range list "DATABASE_URL" "TASKYARD_MASTER_KEY" "TASKYARD_OPERATOR_KEY" "TASKYARD_WORKER_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $.Values.secretName }}, key: {{ . }}}
            {{- end }}
            {{- /* The default is the host's name, which other pods cannot resolve. */}}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: TASKYARD_ADVERTISE
              value: http://$(POD_IP):7420
            {{- with .Values.server.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- /* Migrations run before the first answer. */}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          {{- /* Every server fails this during a takeover, and must stay in the Service to hold requests until it ends. */}}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 4
          {{- /* A draining server refuses writes, so the Service must stop sending them first. */}}
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
