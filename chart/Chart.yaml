apiVersion: v2
name: gslb-lite
description: A multi-cluster global load balancer by DNS for Kubernetes, driven by annotations
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.28.0-0"
keywords: [dns, gslb, failover, multi-cluster, k8gb]
