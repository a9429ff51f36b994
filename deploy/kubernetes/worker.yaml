apiVersion: apps/v1
kind: Deployment
metadata:
  name: paddock-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: worker
      containers:
        - name: paddock
          command: [worker]
          env:
            - name: A4_MASTER_KEY_FILE
              value: /etc/paddock/master.key
          volumeMounts:
            - name: master-key
              mountPath: /etc/paddock
              readOnly: true
      volumes:
        - name: master-key
          secret:
            secretName: paddock-master-key
            defaultMode: 0440
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: paddock-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
