# The keys under k8gb, infoblox, extdns, coredns, tracing, istio, gatewayapi and openshift are k8gb's.
# values.schema.json has the further keys of k8gb's and ExternalDNS's charts that are accepted.

global:
  imagePullSecrets: []

k8gb:
  # No image is published: build the Dockerfile and push the result to your own registry.
  imageRepo: gslb-lite
  # By default the chart's appVersion.
  imageTag: ""
  # Required. This cluster's name among its peers.
  clusterGeoTag: ""
  # The other clusters, as a list or separated by commas. Our own tag may be among them.
  extGslbClustersGeoTags: ""
  # Required. For example: [{ parentZone: example.com, loadBalancedZone: cloud.example.com, dnsZoneNegTTL: 5 }]
  dnsZones: []
  # Servers that know the parent zone, as host[:port]. Peers are found through them.
  edgeDNSServers: []
  # Public addresses for glue and for every application, when the cluster is behind NAT.
  clusterExposedIPs: []
  # How name servers' names begin. By default gslb-ns-.
  glueAPrefix: ""
  # The TTL of NS and glue records.
  nsRecordTTL: 30
  log:
    format: simple
    level: info
  # The status page, the JSON routes, the metrics and the health checks.
  metricsAddress: 0.0.0.0:8080
  # Adds the prometheus.io/* annotations to the pods.
  exposeMetrics: false
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # Keeps a route's namespace label from being renamed to exported_namespace.
    honorLabels: false
    metricRelabelings: []
  # Installs the DNSEndpoint CRD, unless another has.
  deployCrds: true
  # Creates the ServiceAccount and grants its rights.
  deployRbac: true
  podAnnotations: {}
  podLabels: {}
  # Sized for 10,000 routes and one DNS thread. Add 25Mi for each further one in settings.DNS_THREADS.
  # There is no CPU limit, because throttling delays DNS answers.
  resources:
    requests:
      cpu: 100m
      memory: 384Mi
    limits:
      memory: 768Mi
  # Merged over the restricted Pod Security profile.
  securityContext: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Any further setting, by the name of its variable. For example: { PEER_TIMEOUT_SECONDS: 20 }
# If WITNESS_TAGS holds k8gb.clusterGeoTag, the chart installs a witness: one pod, no rights, no CRD and no DNS port.
settings: {}

# When set, routes count only in these namespaces, and the chart grants Roles in them and no ClusterRole.
watchNamespaces: []

replicas: 2
imagePullPolicy: IfNotPresent
priorityClassName: ""
# By default the replicas prefer different nodes and zones.
topologySpreadConstraints: []
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
rollout:
  # The time that the load balancer needs to start sending to a new pod's node.
  minReadySeconds: 20
  # The time that it needs to stop sending to an old pod's node. The pod keeps answering for this long.
  shutdownDelaySeconds: 30
serviceAccount:
  name: gslb-lite
  annotations: {}
# A volume source for the snapshot (STATE_DIR). By default an emptyDir, which outlives a container but not its pod.
# One that outlives the pod needs replicas: 1. For example: { persistentVolumeClaim: { claimName: gslb-lite } }
# With settings.STATE_DIR the chart adds no volume: mount your own, or set it to "" for no snapshot.
stateVolume: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# Further containers for the controller's pod, as Kubernetes takes them: give each its own securityContext.
# Your init containers run before the chart's. While one container is not ready, the pod gets no queries.
initContainers: []
extraContainers: []

dns:
  # builtin: the controller answers. coredns: stock CoreDNS forwards to it. k8s_crd: k8gb's CoreDNS serves DNSEndpoints.
  server: builtin
  # The pod's port behind the Service's 53.
  port: 5353
  # Where the controller listens, on loopback, when stock CoreDNS is in front.
  backendPort: 5354

# The Service gslb-lite-dns. Its load balancer's address is this cluster's glue.
service:
  # By default coredns.serviceType, else LoadBalancer.
  type: ""
  annotations: {}
  labels: {}
  # Local keeps the client's address, which geoip and the rate limit go by.
  externalTrafficPolicy: Local
  loadBalancerIP: ""
  loadBalancerClass: ""
  loadBalancerSourceRanges: []
  externalIPs: []
  ipFamilyPolicy: ""
  # Moves the TCP ports to a second Service, gslb-lite-dns-tcp. Both must get the same address.
  splitProtocols: false
  tcpAnnotations: {}
  # No TCP at all: resolvers cannot retry a large answer, and there is no peer link.
  udpOnly: false

peerLink:
  # A Secret that holds the key that all clusters share. Without one, peers are polled over DNS.
  existingSecret: ""
  secretKey: PEER_KEY
  # The same in every cluster.
  port: 5380
  required: false

dnssec:
  # A Secret with each key's two files, as NAME.key and NAME.private, and the same in every cluster. It turns signing on.
  existingSecret: ""
  # The zones that must be signed. Empty for all.
  zones: []

geoip:
  # A volume source that holds a MaxMind-format database. For example: { persistentVolumeClaim: { claimName: geoip } }
  # A download goes there too, and by default to an emptyDir. A claim that all replicas can write keeps the file
  # through a source's outage when pods are replaced.
  volume: {}
  file: geoip.mmdb
  fields: []
  # Downloads from MaxMind with its own program. A failure is tried again after 10 minutes. To do without this image,
  # put MaxMind's download link, with your account ID and licence key as its login, in download.existingSecret.
  geoipupdate:
    # A Secret that holds GEOIPUPDATE_ACCOUNT_ID and GEOIPUPDATE_LICENSE_KEY.
    existingSecret: ""
    edition: GeoLite2-City
    image:
      repository: ghcr.io/maxmind/geoipupdate
      tag: v7.1.1
  # Downloads from any URL: a .mmdb file, plain, in gzip or as the only one in a tar.gz.
  # A failure is tried again after 10 s, doubling up to an hour.
  download:
    url: ""
    # Instead of url, for one that has a login or a query: a Secret that holds it.
    existingSecret: ""
    secretKey: GEOIP_URL
    # Both packed and unpacked.
    maxMegabytes: 256
  refreshHours: 24
  # How long a new pod waits for its first download before it starts without.
  firstDownloadSeconds: 20
  # These three are for the containers that download, as for a proxy or a private authority.
  # The database is read into memory to be checked.
  env: []
  extraVolumeMounts: []
  resources:
    requests:
      cpu: 10m
      memory: 128Mi
    limits:
      memory: 768Mi

coredns:
  # For dns.server k8s_crd.
  image:
    repository: registry.k8gb.io/k8gb-io/k8s_crd
    tag: v0.5.0
  # For dns.server coredns.
  stockImage:
    repository: registry.k8s.io/coredns/coredns
    tag: v1.12.1
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      memory: 256Mi
  # k8gb mounts its GeoIP database this way, so the controller gets these too.
  extraVolumes: []
  extraVolumeMounts: []

infoblox:
  enabled: false
  gridHost: ""
  wapiVersion: 2.3.1
  wapiPort: 443
  sslVerify: true
  httpRequestTimeout: 20
  httpPoolConnections: 10
  dnsView: default
  # Holds INFOBLOX_WAPI_USERNAME and INFOBLOX_WAPI_PASSWORD.
  existingSecret: infoblox
  # A ConfigMap whose key ca.crt holds the grid's certificate authority.
  caConfigMap: ""

extdns:
  # Delegates the zones through ExternalDNS.
  enabled: false
  # Set to false to bring your own ExternalDNS.
  deploy: true
  image:
    repository: registry.k8s.io/external-dns/external-dns
    tag: v0.21.0
  # By default k8gb-<tag> and k8gb-<tag>-. Changing either orphans the records that exist, so copy the TXT records to
  # their new names first. <GEOTAG> in either becomes the cluster's tag.
  txtOwnerId: ""
  # false is no prefix at all, as k8gb-lite has it. A TXT record's first label may have 63 characters;
  # a prefix that ends in a dot, such as "eu.", is a label of its own.
  txtPrefix: ""
  # By default the parent zones.
  domainFilters: []
  interval: 20s
  logLevel: info
  policy: sync
  # Required: provider.name, such as aws, azure, google, cloudflare or rfc2136.
  # provider.webhook and the keys below work as in ExternalDNS's own chart.
  env: []
  # Further flags, as a list or a map.
  extraArgs:
  extraVolumes: []
  extraVolumeMounts: []
  serviceAccount:
    create: true
    # By default gslb-lite-external-dns.
    name: ""
    annotations: {}
    labels: {}
  podAnnotations: {}
  podLabels: {}
  resources:
    requests:
      cpu: 10m
      memory: 64Mi
    limits:
      memory: 256Mi

# Rights on each family of route kinds. A kind whose CRD is not installed does no harm.
gatewayapi:
  enabled: true
istio:
  enabled: true
traefik:
  enabled: true
contour:
  enabled: true
openshift:
  # Also leaves the choice of user to OpenShift.
  enabled: false

# It leaves kube-system out, and is called only for objects with a k8gb.io/ annotation and, with the guard, for deletions.
# If an upgrade on AKS reports a conflict over its namespace selector, add --force-conflicts once.
webhook:
  enabled: false
  port: 9443
  timeoutSeconds: 3
  certManager:
    enabled: false
    # By default a self-signed Issuer of the chart's own.
    issuerRef: {}
  # Without cert-manager: a TLS Secret for gslb-lite-webhook.<namespace>.svc, and its authority in PEM.
  existingSecret: ""
  caBundle: ""
  deletionGuard:
    enabled: false

networkPolicy:
  enabled: false
  # Who may reach each port, as NetworkPolicy peers. An empty list admits everyone. DNS is always open.
  # Add the API server's addresses here: status, explain and doctor come through it.
  statusFrom:
    - podSelector: {}
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # The other clusters' egress addresses.
  linkFrom: []
  # The API server's addresses.
  webhookFrom: []
  # Egress rules. An empty list leaves egress open. Rules must allow the API server, the parent's name servers, the peers,
  # probed addresses, and Infoblox or the trace collector if used. A GeoIP download needs the cluster's DNS, its source,
  # and any host that the source redirects to, as MaxMind does.
  egress: []

prometheusRule:
  enabled: false
  labels: {}
  # Added to every alert.
  alertLabels: {}
  # Names of alerts to leave out.
  disabled: []

grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

tracing:
  enabled: false
  # An OTLP/HTTP collector, as host:port or a URL. Required when enabled: the chart runs none.
  endpoint: ""
  # The share of traces that are sent, from 0 to 1. By default all.
  samplingRatio: null

uninstallHook:
  # Takes our finalizers off after an uninstall. auto: only with Infoblox, the one provider that uses them.
  enabled: auto
