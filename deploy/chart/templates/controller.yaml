apiVersion: v1
kind: ServiceAccount
metadata:
  name: winddown
  namespace: {{ .Release.Namespace }}
---
apiVersion: v1
kind: Service
metadata:
  name: winddown
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    app.kubernetes.io/name: winddown
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: metrics
      port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: winddown
  namespace: {{ .Release.Namespace }}
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: winddown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: winddown
    spec:
      serviceAccountName: winddown
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: winddown
      containers:
        - name: controller
          image: "{{ .Values.image }}"
          args:
            - -namespace={{ .Release.Namespace }}
            - -agent-image={{ .Values.image }}
            {{- range .Values.namespaces }}
            - -serve={{ . }}
            {{- end }}
          ports:
            - name: https
              containerPort: 8443
            - name: metrics
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: winddown
  namespace: {{ .Release.Namespace }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: winddown
