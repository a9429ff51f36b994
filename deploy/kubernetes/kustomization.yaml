# A base for your overlay. It expects Postgres, Redis and two Secrets: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: paddock

resources:
  - api.yaml
  - worker.yaml
  - indexer.yaml

labels:
  - pairs:
      app.kubernetes.io/name: paddock
    includeSelectors: true

patches:
  - path: pod.yaml
    target:
      kind: Deployment

configMapGenerator:
  - name: paddock
    literals:
      - A4_COMMITMENT=confirmed
      - A4_LOG_LEVEL=info
      # Go collects harder as it nears this, short of the container's limit.
      - GOMEMLIMIT=800MiB
