apiVersion: v1
kind: Secret
metadata: { name: changes }
data: { key: {{ randAlphaNum 20 | b64enc }} }
---
apiVersion: v1
kind: Secret
metadata: { name: stays }
data: { key: {{ dig "data" "key" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "stays") }} }
