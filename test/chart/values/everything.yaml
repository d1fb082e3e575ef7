global:
  imagePullSecrets: [{ name: registry }]
k8gb:
  clusterGeoTag: eu
  extGslbClustersGeoTags: [eu, us]
  edgeDNSServers: ["127.0.0.1:9"]
  dnsZones:
    - { parentZone: example.com, loadBalancedZone: cloud.example.com }
    - { parentZone: example.org, loadBalancedZone: a.b.example.org, dnsZoneNegTTL: 60 }
  exposeMetrics: true
  serviceMonitor: { enabled: true, labels: { release: prometheus } }
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ key: edge, operator: Exists }]
settings:
  DNS_RATE_LIMIT_EXEMPT: [10.0.0.0/8, 127.0.0.0/8]
dns: { server: coredns }
service:
  annotations: { example.com/shared-address: dns }
  tcpAnnotations: { example.com/protocol: tcp }
  loadBalancerIP: 192.0.2.53
  splitProtocols: true
peerLink: { existingSecret: peer-key, required: true }
geoip:
  volume: { persistentVolumeClaim: { claimName: geoip } }
  download: { existingSecret: geoip-url }
extdns:
  enabled: true
  provider:
    name: webhook
    webhook:
      image: { repository: registry.example.com/provider, tag: v1 }
openshift: { enabled: true }
webhook:
  enabled: true
  certManager: { enabled: true }
  deletionGuard: { enabled: true }
networkPolicy:
  enabled: true
  linkFrom: [{ ipBlock: { cidr: 192.0.2.0/24 } }]
  egress: [{ to: [{ ipBlock: { cidr: 192.0.2.0/24 } }] }]
prometheusRule: { enabled: true, alertLabels: { team: platform }, disabled: [GslbRouteError] }
grafanaDashboard: { enabled: true }
tracing: { enabled: true, endpoint: "127.0.0.1:4318", samplingRatio: 0.1 }
uninstallHook: { enabled: true }
