existingSecret: credentials
