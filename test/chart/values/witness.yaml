k8gb:
  clusterGeoTag: Arbiter
  extGslbClustersGeoTags: [eu, us]
  dnsZones: [{ parentZone: example.com, loadBalancedZone: cloud.example.com }]
peerLink: { existingSecret: peer-key }
networkPolicy: { enabled: true }
settings:
  WITNESS_TAGS: [arbiter]
  PEER_LINK_ADDRESSES: eu=127.0.0.2,us=127.0.0.3
