{{- with .Values.worker.autoscaling }}
{{- $name := include "taskyard.name" $ }}
{{- if lt (int .maxReplicas) (int $.Values.worker.replicas) }}
  {{- fail "worker.autoscaling.maxReplicas must be at least worker.replicas" }}
{{- end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "taskyard.metadata" (dict "root" $ "component" "worker") | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-worker
  minReplicaCount: {{ $.Values.worker.replicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        {{- /* Kubernetes does not know which worker is idle, and each removal may move jobs. */}}
        scaleDown:
          stabilizationWindowSeconds: 300
          policies:
            - {type: Pods, value: 1, periodSeconds: 60}
  {{- /* The lane that needs more workers decides. */}}
  triggers:
    {{- $config := $.Values.worker.config }}
    {{- range $lane, $capacity := dict "agents" (dig "workers" "max_concurrent" 64 $config) "jobs" (dig "workers" "max_jobs" 16 $config) }}
    {{- $series := printf `{namespace="%s",pod=~"%s-server-.+",lane="%s"}` $.Release.Namespace $name $lane }}
    - type: prometheus
      name: {{ $lane }}
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote $.Values.worker.autoscaling.prometheusUrl }}
        {{- /* The queue alone is empty when workers just keep up. `max`, since two leaders' samples overlap at a takeover. */}}
        query: max(taskyard_queue_depth{{ $series }}) + max(taskyard_workers_busy{{ $series }})
        threshold: {{ int $capacity | quote }}
        {{- /* No sample means no leader, which is not the same as no work. */}}
        ignoreNullValues: "false"
    {{- end }}
{{- end }}
