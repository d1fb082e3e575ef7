# For `promtool test rules`, beside the rendered rules. A check with no exp_alerts expects silence.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a host that is down on both replicas alerts once, until it is back
    interval: 1m
    input_series:
      - series: gslb_lite_host_all_down{host="app.cloud.example.com", cluster="eu", instance="a"}
        values: 1 1 1 stale
      - series: gslb_lite_host_all_down{host="app.cloud.example.com", cluster="eu", instance="b"}
        values: 1 1 1 stale
    alert_rule_test:
      - { alertname: GslbHostAllDown, eval_time: 0m }
      - alertname: GslbHostAllDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { host: app.cloud.example.com, cluster: eu, severity: critical }
            exp_annotations:
              summary: No cluster is eligible for app.cloud.example.com.
              description: Run `gslb-lite explain app.cloud.example.com` for each cluster's reason.
      - { alertname: GslbHostAllDown, eval_time: 3m }

  - name: one ready replica is enough, and none, or no scrape, alerts
    interval: 1m
    input_series:
      - series: gslb_lite_ready{instance="a"}
        values: 0x20 stale
      - series: gslb_lite_ready{instance="b"}
        values: 1x9 0x10 stale
    alert_rule_test:
      - { alertname: GslbNoReadyReplica, eval_time: 9m }
      - alertname: GslbNoReadyReplica
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No replica is ready, or none is scraped.
              description: This cluster may not be answering. Look at the pods and their logs.
      - alertname: GslbNoReadyReplica
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No replica is ready, or none is scraped.
              description: This cluster may not be answering. Look at the pods and their logs.

  - name: a blip passes, and a peer that one replica keeps missing alerts
    interval: 1m
    input_series:
      - series: gslb_lite_peer_state{peer="us", state="up", instance="a"}
        values: 1 0 1 0 0 0
      - series: gslb_lite_peer_state{peer="us", state="up", instance="b"}
        values: 1x5
    alert_rule_test:
      - { alertname: GslbPeerSilent, eval_time: 1m }
      - { alertname: GslbPeerSilent, eval_time: 4m }
      - alertname: GslbPeerSilent
        eval_time: 5m
        exp_alerts:
          - exp_labels: { peer: us, severity: warning }
            exp_annotations:
              summary: A replica does not hear the peer us.
              description: Unless a probe vouches for it, the peer gets no traffic from that replica. Run `gslb-lite doctor`.

  - name: the minute between bookmarks is not staleness
    interval: 1m
    input_series:
      - series: gslb_lite_watch_stale_seconds{instance="a"}
        values: 60 60 60 120 180 240
    alert_rule_test:
      - { alertname: GslbViewStale, eval_time: 3m }
      - alertname: GslbViewStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A replica has lost the API server.
              description: It answers from its last view, and peers stop counting on this cluster for hosts with no probe.

  - name: drift outlasts a rollout before it alerts, and is no error
    interval: 1m
    input_series:
      - series: gslb_lite_route_problems{namespace="shop", name="app", kind="Ingress", severity="warning", reason="PolicyDrift", instance="a"}
        values: 1x20
    alert_rule_test:
      - { alertname: GslbPolicyDrift, eval_time: 10m }
      - alertname: GslbPolicyDrift
        eval_time: 16m
        exp_alerts:
          - exp_labels: { namespace: shop, name: app, kind: Ingress, reason: PolicyDrift, severity: warning }
            exp_annotations:
              summary: "Ingress app has other annotations in another cluster."
              description: Clusters may give different answers. The route's k8gb.io/status annotation says what differs.
      - { alertname: GslbRouteError, eval_time: 16m }

  - name: an error on a route alerts, and is no drift
    interval: 1m
    input_series:
      - series: gslb_lite_route_problems{namespace="shop", name="app", kind="Ingress", severity="error", reason="Any", instance="a"}
        values: 1x20
    alert_rule_test:
      - alertname: GslbRouteError
        eval_time: 16m
        exp_alerts:
          - exp_labels: { namespace: shop, name: app, kind: Ingress, reason: Any, severity: warning }
            exp_annotations:
              summary: "Ingress app has the error Any."
              description: The route's k8gb.io/status annotation has the message.
      - { alertname: GslbPolicyDrift, eval_time: 16m }

  - name: a failing delegation alerts across a change of leader
    interval: 1m
    input_series:
      - series: gslb_lite_delegation_failing{zone="cloud.example.com", instance="a"}
        values: 0 1x4 stale
      - series: gslb_lite_delegation_failing{zone="cloud.example.com", instance="b"}
        values: _x6 1x10
    alert_rule_test:
      - { alertname: GslbDelegationFailing, eval_time: 9m }
      - alertname: GslbDelegationFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { zone: cloud.example.com, severity: warning }
            exp_annotations:
              summary: The delegation of cloud.example.com cannot be kept up to date.
              description: The parent zone keeps the records that it has. Run `gslb-lite doctor`.

  - name: a follower is normal, and no leader is not
    interval: 1m
    input_series:
      - series: gslb_lite_leader{instance="a"}
        values: 0x20
      - series: gslb_lite_leader{instance="b"}
        values: 1x9 0x10
    alert_rule_test:
      - { alertname: GslbNoLeader, eval_time: 9m }
      - alertname: GslbNoLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No replica holds the Lease.
              description: DNSEndpoints, status and delegation are not written. The built-in responder is not affected.

  - name: replicas on different nodes and of different revisions count as one
    interval: 1m
    input_series:
      - series: gslb_lite_leader{instance="a", pod="a", node="one", pod_template_hash="old", app_kubernetes_io_version="1"}
        values: 0x10
      - series: gslb_lite_leader{instance="b", pod="b", node="two", pod_template_hash="new", app_kubernetes_io_version="2"}
        values: 1x10
      - series: gslb_lite_host_all_down{host="app.cloud.example.com", instance="a", node="one", pod_template_hash="old"}
        values: 1x10
      - series: gslb_lite_host_all_down{host="app.cloud.example.com", instance="b", node="two", pod_template_hash="new"}
        values: 1x10
    alert_rule_test:
      - { alertname: GslbNoLeader, eval_time: 9m }
      - alertname: GslbHostAllDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { host: app.cloud.example.com, severity: critical }
            exp_annotations:
              summary: No cluster is eligible for app.cloud.example.com.
              description: Run `gslb-lite explain app.cloud.example.com` for each cluster's reason.

  - name: one failed write passes, and steady failures alert
    interval: 1m
    input_series:
      - series: gslb_lite_writes_total{result="error", instance="a"}
        values: 0 1x20 2+1x20
      - series: gslb_lite_writes_total{result="ok", instance="a"}
        values: 0+9x42
    alert_rule_test:
      - { alertname: GslbWritesFailing, eval_time: 20m }
      - alertname: GslbWritesFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Writes to the API server keep failing.
              description: The leader's log names the route and the cause.

  - name: a short failover passes, and a lasting one alerts once until it ends
    interval: 1m
    input_series:
      - series: gslb_lite_hosts_failed_over{instance="a"}
        values: 3 0 3x3 0
      - series: gslb_lite_hosts_failed_over{instance="b"}
        values: 3 0 3x3 0
    alert_rule_test:
      - { alertname: GslbHostFailedOver, eval_time: 3m }
      - alertname: GslbHostFailedOver
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Hosts that have failed over: 3."
              description: Run `gslb-lite status --state FailedOver` to see which, and why.
      - { alertname: GslbHostFailedOver, eval_time: 6m }

  - name: a rollout passes, and a lasting loss of the spare member alerts
    interval: 1m
    input_series:
      - series: gslb_lite_hosts_on_last_member{instance="a"}
        values: 3 0 3x16 0
      - series: gslb_lite_hosts_on_last_member{instance="b"}
        values: 3 0 3x16 0
    alert_rule_test:
      - { alertname: GslbHostOnLastMember, eval_time: 16m }
      - alertname: GslbHostOnLastMember
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Hosts that have one member left: 3."
              description: One more loss takes them down. Run `gslb-lite status --problems`.
      - { alertname: GslbHostOnLastMember, eval_time: 19m }

  - name: a drain alerts after a day, until it is lifted
    interval: 1m
    input_series:
      - series: gslb_lite_drain_age_seconds{geotag="us", instance="a"}
        values: 86280+60x4 stale
      - series: gslb_lite_drain_age_seconds{geotag="us", instance="b"}
        values: 86280+60x4 stale
    alert_rule_test:
      - { alertname: GslbDrainOld, eval_time: 2m }
      - alertname: GslbDrainOld
        eval_time: 3m
        exp_alerts:
          - exp_labels: { geotag: us, severity: warning }
            exp_annotations:
              summary: "A drain of us is over a day old."
              description: Run `gslb-lite orders` to see who gave it, and why.
      - { alertname: GslbDrainOld, eval_time: 5m }

  - name: an order on its way passes, and one that never arrives alerts
    interval: 1m
    input_series:
      - series: gslb_lite_peer_orders_lacking{peer="us", instance="a"}
        values: 3 0 3x6 0
      - series: gslb_lite_peer_orders_lacking{peer="us", instance="b"}
        values: 3 0 3x6 0
    alert_rule_test:
      - { alertname: GslbOrdersDisagree, eval_time: 6m }
      - alertname: GslbOrdersDisagree
        eval_time: 7m
        exp_alerts:
          - exp_labels: { peer: us, severity: warning }
            exp_annotations:
              summary: "This cluster and us disagree about an order."
              description: They may give different answers. Run `gslb-lite doctor`.
      - { alertname: GslbOrdersDisagree, eval_time: 9m }

  - name: a manual hold alerts until it is ended, and one that ends by itself never does
    interval: 1m
    input_series:
      - series: gslb_lite_holds{geotag="eu", failback="manual", instance="a"}
        values: 3x6 stale
      - series: gslb_lite_holds{geotag="eu", failback="manual", instance="b"}
        values: 3x6 stale
      - series: gslb_lite_holds{geotag="za", failback="auto", instance="a"}
        values: 7x9
    alert_rule_test:
      - { alertname: GslbClusterHeld, eval_time: 4m }
      - alertname: GslbClusterHeld
        eval_time: 5m
        exp_alerts:
          - exp_labels: { geotag: eu, failback: manual, severity: warning }
            exp_annotations:
              summary: "Hosts for which eu is held: 3."
              description: >-
                It takes none of their traffic, even if every other cluster fails. `gslb-lite orders` lists the holds.
                Once its data is current, run `gslb-lite failback --all --cluster eu`, or name one host.
      - { alertname: GslbClusterHeld, eval_time: 8m }

  - name: the command for a held member that is no configured peer leaves its tag open
    interval: 1m
    input_series:
      - series: gslb_lite_holds{geotag="_other", failback="manual"}
        values: 1x6
    alert_rule_test:
      - alertname: GslbClusterHeld
        eval_time: 5m
        exp_alerts:
          - exp_labels: { geotag: _other, failback: manual, severity: warning }
            exp_annotations:
              summary: "Hosts for which _other is held: 1."
              description: >-
                It takes none of their traffic, even if every other cluster fails. `gslb-lite orders` lists the holds.
                Once its data is current, run `gslb-lite failback --all --cluster TAG`, or name one host.

  - name: a start that hears the holds passes, and one replica that does not alerts
    interval: 1m
    input_series:
      - series: gslb_lite_hosts_awaiting_holds{instance="a"}
        values: 2 0 2x3 0
      - series: gslb_lite_hosts_awaiting_holds{instance="b"}
        values: 2 0x5
    alert_rule_test:
      - { alertname: GslbAwaitingHolds, eval_time: 3m }
      - alertname: GslbAwaitingHolds
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Hosts that get SERVFAIL until the peers' holds are heard: 2."
              description: Run `gslb-lite status --state Pending`. `gslb-lite explain` names the peers, and the command that ends the wait.
      - { alertname: GslbAwaitingHolds, eval_time: 6m }

  - name: a lease that is soon back passes, and one replica that stays without alerts
    interval: 1m
    input_series:
      - series: gslb_lite_hosts_without_quorum{instance="a"}
        values: 4 0 4x2 0
      - series: gslb_lite_hosts_without_quorum{instance="b"}
        values: 4 0x4
    alert_rule_test:
      - { alertname: GslbNoQuorum, eval_time: 2m }
      - alertname: GslbNoQuorum
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Hosts that get SERVFAIL from a replica with no lease: 4."
              description: The replica reaches no majority that agrees with it. Run `gslb-lite doctor`, and `gslb-lite status` for the hosts.
      - { alertname: GslbNoQuorum, eval_time: 5m }

  - name: the earliest end alerts from 14 days before it, until a successor takes it away
    interval: 1m
    input_series:
      - series: gslb_lite_dnssec_signing_end_timestamp_seconds{zone="cloud.example.com", instance="a"}
        values: 1210200x19 stale
      - series: gslb_lite_dnssec_signing_end_timestamp_seconds{zone="cloud.example.com", instance="b"}
        values: 9999999x30
    alert_rule_test:
      - { alertname: GslbDnssecKeyEnding, eval_time: 15m }
      - alertname: GslbDnssecKeyEnding
        eval_time: 16m
        exp_alerts:
          - exp_labels: { zone: cloud.example.com, severity: warning }
            exp_annotations:
              summary: A key of cloud.example.com ends within 14 days, or has ended, with no successor.
              description: Roll the key. At its Delete time the zone stops resolving, in every cluster at once.
      - { alertname: GslbDnssecKeyEnding, eval_time: 21m }

  - name: a key file that stays bad on one replica alerts
    interval: 1m
    input_series:
      - series: gslb_lite_dnssec_key_problems{zone="cloud.example.com", instance="a"}
        values: 1 0 1x6 0
      - series: gslb_lite_dnssec_key_problems{zone="cloud.example.com", instance="b"}
        values: 0x9
    alert_rule_test:
      - { alertname: GslbDnssecKeyProblem, eval_time: 6m }
      - alertname: GslbDnssecKeyProblem
        eval_time: 7m
        exp_alerts:
          - exp_labels: { zone: cloud.example.com, severity: warning }
            exp_annotations:
              summary: A replica has a problem with the keys of cloud.example.com.
              description: Its log names the cause. It may be signing with keys that a restart would lose.
      - { alertname: GslbDnssecKeyProblem, eval_time: 9m }

  - name: one replica that cannot sign alerts
    interval: 1m
    input_series:
      - series: gslb_lite_dnssec_signing{zone="cloud.example.com", instance="a"}
        values: 1 0 0 1
      - series: gslb_lite_dnssec_signing{zone="cloud.example.com", instance="b"}
        values: 1x3
    alert_rule_test:
      - { alertname: GslbDnssecNotSigning, eval_time: 1m }
      - alertname: GslbDnssecNotSigning
        eval_time: 2m
        exp_alerts:
          - exp_labels: { zone: cloud.example.com, severity: critical }
            exp_annotations:
              summary: A replica has no usable key for cloud.example.com.
              description: It is not ready, and its /readyz says why. Mend the Secret, and it recovers by itself.
      - { alertname: GslbDnssecNotSigning, eval_time: 3m }
