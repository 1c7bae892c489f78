apiVersion: apps/v1
kind: StatefulSet
metadata:
  creationTimestamp: "2026-12-25T09:57:21Z"
  generation: 4
  name: db
  namespace: prod
  resourceVersion: "15850"
  uid: b356248b-22d4-45ca-bf56-5e9e9dda91fb
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  podManagementPolicy: OrderedReady
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: db
  serviceName: ""
  template:
    metadata:
      annotations:
        winddown.dev/parts: f776fc1efbba6151
      labels:
        app: db
        winddown.dev/application: db
    spec:
      containers:
      - command:
        - /charm/bin/winddown-agent
        - -container=db
        - -grace=2s
        - launch
        - sleep
        - infinity
        env:
        - name: PEBBLE_SOCKET
          value: /charm/container/pebble.socket
        image: local.test/busybox:debian
        imagePullPolicy: IfNotPresent
        name: db
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /data
          name: data
        - mountPath: /charm/bin
          name: winddown-run
          readOnly: true
          subPath: bin
        - mountPath: /charm/container
          name: winddown-run
          subPath: containers/db
      - command:
        - /winddown/run/bin/winddown-agent
        - -port=24717
        - -pebble=db
        - run
        image: local.test/busybox:debian
        imagePullPolicy: IfNotPresent
        name: winddown-agent
        ports:
        - containerPort: 24717
          name: winddown
          protocol: TCP
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /ready
            port: 24717
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /data
          name: data
        - mountPath: /winddown/run
          name: winddown-run
        - mountPath: /winddown/identity
          name: winddown-identity
          readOnly: true
        - mountPath: /charm/containers
          name: winddown-run
          subPath: containers
      dnsPolicy: ClusterFirst
      initContainers:
      - command:
        - /bin/winddown-agent
        - -pebble=db
        - gate
        image: local.test/winddown:t1798192303
        imagePullPolicy: IfNotPresent
        name: winddown-init
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /winddown/run
          name: winddown-run
        - mountPath: /winddown/identity
          name: winddown-identity
          readOnly: true
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 2
      volumes:
      - emptyDir: {}
        name: winddown-run
      - name: winddown-identity
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3600
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
                path: name
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.uid
                path: uid
  updateStrategy:
    rollingUpdate:
      partition: 0
    type: RollingUpdate
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      volumeMode: Filesystem
    status:
      phase: Pending
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 2
  currentRevision: db-76c47d45bd
  observedGeneration: 4
  readyReplicas: 1
  replicas: 2
  updateRevision: db-76c47d45bd
  updatedReplicas: 2
