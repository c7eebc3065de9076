hpaVersion: v2beta1
