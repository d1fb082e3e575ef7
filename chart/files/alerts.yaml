# A plain Prometheus rule file. Each rule folds the replicas together and keeps every other label, such as your own
# for the cluster. The community Prometheus chart adds the node and the pod's labels, which differ between replicas.
groups:
  - name: gslb-lite
    rules:
      - alert: GslbHostAllDown
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_host_all_down) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No cluster is eligible for {{ $labels.host }}.
          description: Run `gslb-lite explain {{ $labels.host }}` for each cluster's reason.

      - alert: GslbNoReadyReplica
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_ready) == 0 or absent(gslb_lite_ready)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica is ready, or none is scraped.
          description: This cluster may not be answering. Look at the pods and their logs.

      - alert: GslbPeerSilent
        # Not `state="expired"`: a peer that moves between silent and expired would restart the wait.
        expr: min without (instance, pod, node, pod_template_hash, app_kubernetes_io_version, state) (gslb_lite_peer_state{state="up"}) == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A replica does not hear the peer {{ $labels.peer }}.
          description: Unless a probe vouches for it, the peer gets no traffic from that replica. Run `gslb-lite doctor`.

      - alert: GslbViewStale
        # A healthy watch makes progress once a minute. At 150 s the replica goes silent towards its peers.
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_watch_stale_seconds) > 150
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A replica has lost the API server.
          description: It answers from its last view, and peers stop counting on this cluster for hosts with no probe.

      - alert: GslbPolicyDrift
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version, severity) (gslb_lite_route_problems{reason="PolicyDrift"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} has other annotations in another cluster."
          description: Clusters may give different answers. The route's k8gb.io/status annotation says what differs.

      - alert: GslbRouteError
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version, severity) (gslb_lite_route_problems{severity="error"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} has the error {{ $labels.reason }}."
          description: The route's k8gb.io/status annotation has the message.

      - alert: GslbDelegationFailing
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_delegation_failing) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The delegation of {{ $labels.zone }} cannot be kept up to date.
          description: The parent zone keeps the records that it has. Run `gslb-lite doctor`.

      - alert: GslbNoLeader
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_leader) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No replica holds the Lease.
          description: DNSEndpoints, status and delegation are not written. The built-in responder is not affected.

      - alert: GslbWritesFailing
        expr: sum without (instance, pod, node, pod_template_hash, app_kubernetes_io_version, result) (rate(gslb_lite_writes_total{result="error"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Writes to the API server keep failing.
          description: The leader's log names the route and the cause.

      - alert: GslbHostFailedOver
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_hosts_failed_over) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Hosts that have failed over: {{ $value }}."
          description: Run `gslb-lite status --state FailedOver` to see which, and why.

      - alert: GslbHostOnLastMember
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_hosts_on_last_member) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Hosts that have one member left: {{ $value }}."
          description: One more loss takes them down. Run `gslb-lite status --problems`.

      - alert: GslbDrainOld
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_drain_age_seconds) > 86400
        labels:
          severity: warning
        annotations:
          summary: "A drain of {{ $labels.geotag }} is over a day old."
          description: Run `gslb-lite orders` to see who gave it, and why.

      - alert: GslbOrdersDisagree
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_peer_orders_lacking) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "This cluster and {{ $labels.peer }} disagree about an order."
          description: They may give different answers. Run `gslb-lite doctor`.

      - alert: GslbClusterHeld
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_holds{failback="manual"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Hosts for which {{ $labels.geotag }} is held: {{ $value }}."
          description: >-
            It takes none of their traffic, even if every other cluster fails. `gslb-lite orders` lists the holds.
            Once its data is current, run `gslb-lite failback --all --cluster {{ if eq $labels.geotag "_other" }}TAG{{ else }}{{ $labels.geotag }}{{ end }}`, or name one host.

      - alert: GslbAwaitingHolds
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_hosts_awaiting_holds) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Hosts that get SERVFAIL until the peers' holds are heard: {{ $value }}."
          description: Run `gslb-lite status --state Pending`. `gslb-lite explain` names the peers, and the command that ends the wait.

      - alert: GslbNoQuorum
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_hosts_without_quorum) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Hosts that get SERVFAIL from a replica with no lease: {{ $value }}."
          description: The replica reaches no majority that agrees with it. Run `gslb-lite doctor`, and `gslb-lite status` for the hosts.

      - alert: GslbDnssecKeyEnding
        expr: min without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_dnssec_signing_end_timestamp_seconds) - time() < 14 * 86400
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A key of {{ $labels.zone }} ends within 14 days, or has ended, with no successor."
          description: Roll the key. At its Delete time the zone stops resolving, in every cluster at once.

      - alert: GslbDnssecKeyProblem
        expr: max without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_dnssec_key_problems) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A replica has a problem with the keys of {{ $labels.zone }}."
          description: Its log names the cause. It may be signing with keys that a restart would lose.

      - alert: GslbDnssecNotSigning
        expr: min without (instance, pod, node, pod_template_hash, app_kubernetes_io_version) (gslb_lite_dnssec_signing) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "A replica has no usable key for {{ $labels.zone }}."
          description: It is not ready, and its /readyz says why. Mend the Secret, and it recovers by itself.
