{{- if lookup "v1" "Namespace" "" "kube-system" }}
apiVersion: v1
kind: ConfigMap
metadata: { name: found }
dtaa: { a: b }
{{- end }}
