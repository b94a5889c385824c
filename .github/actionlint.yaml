self-hosted-runner:
  labels: [ipu, poplar]
