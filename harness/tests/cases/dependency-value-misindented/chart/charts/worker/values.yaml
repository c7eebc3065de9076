hostAliases: []
