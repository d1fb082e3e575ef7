# Both European clusters, then the US.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: store
  namespace: steering
  annotations:
    k8gb.io/strategy: failover
    k8gb.io/primary-geotag: de+fr,us
spec:
  rules:
    - host: store.cloud.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port:
                  number: 80
