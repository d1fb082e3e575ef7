# German clients stay in Germany. Everybody else gets fr, then us, then de.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: records
  namespace: steering
  annotations:
    k8gb.io/strategy: failover
    k8gb.io/primary-geotag: fr,us,de
    k8gb.io/geo-map: country:DE=de,stop
    # What German clients get while de is down.
    k8gb.io/fallback: maintenance.example.net
spec:
  rules:
    - host: records.cloud.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port:
                  number: 80
