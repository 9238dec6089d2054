{{- with .Values.worker.autoscaling }}
{{- $name := include "taskyard.name" $ }}
{{- $capacity := dig "workers" "max_concurrent" 64 $.Values.worker.config | int }}
{{- $target := default $capacity .tasksPerWorker | int }}
{{- if gt $target $capacity }}
  {{- fail (printf "worker.autoscaling.tasksPerWorker must be at most max_concurrent, which is %d, or full workers would be removed" $capacity) }}
{{- end }}
{{- if lt (int .maxReplicas) (int $.Values.worker.replicas) }}
  {{- fail "worker.autoscaling.maxReplicas must be at least worker.replicas" }}
{{- end }}
{{- $servers := printf `{namespace="%s",pod=~"%s-server-.+"}` $.Release.Namespace $name -}}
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
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote .prometheusUrl }}
        {{- /* The queue alone is empty when workers just keep up. `max`, since two leaders' samples overlap at a takeover. */}}
        query: sum(max by (lane) (taskyard_queue_depth{{ $servers }})) + max(taskyard_workers_busy{{ $servers }})
        threshold: {{ quote $target }}
        {{- /* No sample means no leader, which is not the same as no work. */}}
        ignoreNullValues: "false"
{{- end }}
