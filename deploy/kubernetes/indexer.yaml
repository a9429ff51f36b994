apiVersion: apps/v1
kind: Deployment
metadata:
  name: paddock-indexer
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: indexer
  template:
    metadata:
      labels:
        app.kubernetes.io/component: indexer
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: indexer
      containers:
        - name: paddock
          command: [indexer]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: paddock-indexer
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: indexer
