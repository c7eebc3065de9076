versions: [v1alpha1]
