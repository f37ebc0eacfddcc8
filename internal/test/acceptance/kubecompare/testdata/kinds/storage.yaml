apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: UNIQUE}
provisioner: example.com/disks
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: UNIQUE.example.com}
spec: {}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: UNIQUE}
spec:
  storageClassName: UNIQUE
  capacity: {storage: 2048Mi}
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  hostPath: {path: /never-mounted}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound}
spec:
  storageClassName: UNIQUE
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1000000000}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: device}
spec:
  spec:
    devices:
      requests:
        - {name: one, exactly: {deviceClassName: gpu}}
        - {name: any, firstAvailable: [{name: all, deviceClassName: gpu, allocationMode: All}, {name: one, deviceClassName: gpu}]}
