apiVersion: apps/v1
kind: Deployment
metadata:
  name: docmill
spec:  # no replicas: KEDA sets them
  selector:
    matchLabels:
      app.kubernetes.io/name: docmill
  template:
    metadata:
      labels:
        app.kubernetes.io/name: docmill
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # a Service named docmill-… would add DOCMILL_* variables, which are settings
      terminationGracePeriodSeconds: 30  # stop_timeout_seconds, and 10 more to requeue what is left
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: docmill
          image: docmill
          args: [serve]
          envFrom:
            - configMapRef: {name: docmill}
            - secretRef: {name: docmill}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # It passes while the broker or the store is down, because a restart would fix neither.
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {cpu: "2", memory: 7Gi}  # settings.env says how these two relate
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
