# The closest cluster. The controllers need CLUSTER_LOCATIONS and a database with coordinates.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: video
  namespace: steering
  annotations:
    k8gb.io/strategy: nearest
spec:
  rules:
    - host: video.cloud.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port:
                  number: 80
