# 10% to the old data centre, for as long as it passes the probe.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: orders
  namespace: steering
  annotations:
    k8gb.io/strategy: roundRobin
    k8gb.io/external: old=127.0.9.3
    k8gb.io/weights: de:30,fr:30,us:30,old:10
    k8gb.io/probe: http:8080/healthz
spec:
  rules:
    - host: orders.cloud.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port:
                  number: 80
