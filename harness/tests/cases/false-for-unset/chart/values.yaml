nodePort: false
debug: false
metrics: false
className: false
trace: false
