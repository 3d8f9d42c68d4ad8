apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: docmill
spec:
  secretTargetRef:
    - {parameter: host, name: docmill-keda, key: host}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: docmill
spec:
  scaleTargetRef:
    name: docmill
  minReplicaCount: 1  # the first pod makes the queues, and KEDA cannot measure a missing one
  maxReplicaCount: 10
  # Over HTTP, KEDA counts the messages that pods hold too, but Kubernetes may still remove a busy pod.
  # That pod finishes what it can and requeues the rest.
  # A pod holds up to 128 of the input queue and 64 of the backlog: below that, a new pod would find nothing to do.
  triggers:
    - type: rabbitmq
      name: input
      metadata:
        protocol: http
        mode: QueueLength
        queueName: cmd.document.extractText
        value: "128"
      authenticationRef: {name: docmill}
    - type: rabbitmq
      name: backlog
      metadata:
        protocol: http
        mode: QueueLength
        queueName: cmd.document.extractText.backlog
        value: "64"
      authenticationRef: {name: docmill}
