{{- $part := dict "root" . "component" "server" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "taskyard.metadata" $part | nindent 2 }}
spec:
  selector:
    {{- include "taskyard.selector" $part | nindent 4 }}
  ports:
    - {name: http, port: 7420, targetPort: http}
