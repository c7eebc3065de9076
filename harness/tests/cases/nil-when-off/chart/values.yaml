serviceAccount:
  create: true
