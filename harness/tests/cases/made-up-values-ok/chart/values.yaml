mode: fast
stable: true
existingSecret: ""
loadBalancerSourceRanges: []
sidecars: []
# - name: Your Sidecar
#   image: example.com/sidecar:1
