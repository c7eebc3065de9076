review: v1beta1
