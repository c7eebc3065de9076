nodePort: false
debug: false
