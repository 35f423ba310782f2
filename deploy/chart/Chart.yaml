apiVersion: v2
name: dray
description: Cordon, drain, patch and monitor single GPUs on Kubernetes, behind a device plugin or DRA
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [gpu, dra, device-plugin]
