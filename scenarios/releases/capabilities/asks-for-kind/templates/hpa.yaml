{{- $version := .Values.apiVersion }}
{{- if $version }}
{{- else if .Capabilities.APIVersions.Has "autoscaling/v2/HorizontalPodAutoscaler" }}
{{- $version = "autoscaling/v2" }}
{{- else if .Capabilities.APIVersions.Has "autoscaling/v2beta2/HorizontalPodAutoscaler" }}
{{- $version = "autoscaling/v2beta2" }}
{{- else }}
{{- fail "no supported version of HorizontalPodAutoscaler is served" }}
{{- end }}
apiVersion: {{ $version }}
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  maxReplicas: 5
