apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - scaling.yaml
images:
  - name: docmill
    newName: docmill  # where you pushed it
    newTag: 0.1.0
# The map's name follows its content, so a changed setting restarts the pods.
configMapGenerator:
  - name: docmill
    envs: [settings.env]
