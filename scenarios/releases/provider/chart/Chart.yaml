apiVersion: v2
name: web
version: 1.0.0
# With no -0, this leaves out every version that has a suffix.
kubeVersion: ">=1.17.0"
