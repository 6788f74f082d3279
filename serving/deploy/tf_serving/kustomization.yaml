# kubectl apply -k serving/deploy/tf_serving
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes.yaml
configMapGenerator:
  - name: rejoinder-serving
    files:
      - models.config
      - batching.config
      - monitoring.config
