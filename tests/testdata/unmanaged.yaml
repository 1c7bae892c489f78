apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: other
spec:
  replicas: 2
  selector:
    matchLabels: {app: other}
  template:
    metadata:
      labels: {app: other}
    spec:
      nodeSelector: {no-such: node}
      containers:
        - {name: other, image: local.test/busybox:debian}
