apiVersion: v2
name: dray
description: Cordon, drain, patch and monitor single GPUs on Kubernetes with Dynamic Resource Allocation
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.32.0-0"
keywords: [gpu, dra]
