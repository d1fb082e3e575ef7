// What a set of manifests would publish, worked out by the controller's own Mappers, parser and reconciler.

import { parseAnnotations } from '../../core/policy/parse.ts';
import { foreseenProblems } from '../../core/reconciler/foresee.ts';
import { mapRoute } from '../../core/reconciler/map-route.ts';
import { reconcileOffline } from '../../core/reconciler/offline.ts';
import type { Scope } from '../../core/reconciler/options.ts';
import type { PolicyJson } from '../../http/admin/api.ts';
import { policyJson } from '../../http/admin/policy-json.ts';
import { type Admitted, admit } from '../../kube/manifests/admit.ts';
import { duplicate } from '../../kube/manifests/catalogue.ts';
import type { Manifests } from '../../kube/manifests/objects.ts';
import { DEFAULT_NAMESPACE, type FileProblem, keyOf, type Place } from '../../kube/manifests/reasons.ts';
import { ObjectStore } from '../../kube/store/store.ts';
import type { Mapper } from '../../mappers/mapper.ts';
import { compareText, sortedUnique } from '../../model/collections.ts';
import { DNS_ENDPOINT, type DnsEndpoint, isStatic } from '../../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP } from '../../model/kinds/drain.ts';
import { ENDPOINT_SLICE } from '../../model/kinds/endpoint-slice.ts';
import { SERVICE } from '../../model/kinds/service.ts';
import { normalizeName, type Zone } from '../../model/names.ts';
import type { KubeObject, Lookup } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import type { Health, ReconcilerView, RouteState } from '../../model/state.ts';
import { renderDnsEndpoint } from '../../publish/records/render.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { optInProblems, quotedNumbers, staticProblems } from './checks.ts';
import { type PlanClient, type PlannedClient, planClient } from './client.ts';

type PlannedHost = {
  readonly host: string;
  readonly route: string;
  readonly strategy: string;
  readonly health: Health;
  /** This cluster's own, healthy or not. */
  readonly addresses: readonly string[];
  /** Only for a host with tiers, shares beyond plain weights, rules, externals, probe options, or what guards state. */
  readonly policy?: Omit<PolicyJson, 'from'>;
  readonly client?: PlannedClient;
};

/** `route` is empty for a problem that concerns a file and no one object. */
type PlannedProblem = Omit<Problem, 'subject' | 'values'> & Place & { readonly route: string };

export type Plan = {
  readonly hosts: readonly PlannedHost[];
  readonly problems: readonly PlannedProblem[];
  readonly dnsEndpoints: readonly DnsEndpoint[];
};

type PlanOptions = {
  readonly mappers: readonly Mapper[];
  /** With no zones, every host is taken to lie in one. */
  readonly scope: Scope;
  /** For objects that name none. */
  readonly namespace?: string;
  /** Where static records count. Everywhere, when that is not known. */
  readonly staticNamespaces?: readonly string[];
  readonly client?: PlanClient;
};

export function makePlan(manifests: Manifests, options: PlanOptions): Plan {
  const { mappers, scope, namespace = DEFAULT_NAMESPACE, staticNamespaces } = options;
  const kinds = [
    SERVICE,
    ENDPOINT_SLICE,
    CONFIG_MAP,
    DNS_ENDPOINT,
    ...mappers.flatMap(({ kind, reads }) => [kind, ...reads]),
  ];
  const refused = [...manifests.problems];
  const store = new ObjectStore();
  const counted = new Map<string, Admitted>();
  for (const placed of manifests.objects) {
    const entry = admit(placed, kinds, namespace, refused);
    if (!entry) continue;
    for (const problem of quotedNumbers(placed)) refused.push(problem);
    const earlier = counted.get(entry.id);
    if (earlier) refused.push(duplicate(earlier, entry));
    counted.set(entry.id, entry);
    // What a controller remembered in a DNSEndpoint would hide a fault in the manifests.
    const { kind, object } = entry;
    if (kind !== DNS_ENDPOINT || (isStatic(object) && !object.metadata.ownerReferences?.length))
      store.put(kind, object);
  }

  const zones = scope.zones.length > 0 ? scope.zones : zonesAround(store, mappers);
  const withStatics =
    staticNamespaces ?? sortedUnique(store.list(DNS_ENDPOINT).map(({ metadata }) => metadata.namespace));
  const routeScope = { ...scope.routes, staticNamespaces: withStatics };
  // Whether the controller has a geoip database is nothing that the machine which checks its manifests can tell.
  const dns = scope.dns && { ...scope.dns, geoip: true };
  const view = reconcileOffline({ store, mappers, scope: { ...scope, zones, routes: routeScope, dns } });
  const routes = [...view.routes.values()].sort((a, b) => compareText(a.key, b.key));

  const candidates = [...counted.values()].filter(({ kind }) => mappers.some((mapper) => mapper.kind === kind));
  const endpoints = [...counted.values()].filter(({ kind }) => kind === DNS_ENDPOINT);
  const found: FileProblem[] = [
    ...staticProblems(endpoints, scope.zones, staticNamespaces),
    ...refused,
    ...candidates.flatMap(({ object, file, line }) => {
      const route = view.routes.get(keyOf(object));
      const own = route ? [...view.problemsOf(route), ...fleetProblems(route, view, scope)] : optInProblems(object);
      return own.map((each) => ({ ...each, file, line, object }));
    }),
  ];
  const problems = found.map(({ object, severity, reason, message, host, file, line }) => {
    return {
      route: object ? keyOf(object, namespace) : '',
      severity,
      reason,
      message,
      ...(host && { host }),
      file,
      line,
    };
  });
  return {
    hosts: routes.flatMap((route) => hostsOf(route, view, options)).sort((a, b) => compareText(a.host, b.host)),
    problems: problems.sort((a, b) => compareText(a.severity, b.severity) || compareText(a.route, b.route)),
    dnsEndpoints: routes.flatMap((route) => renderDnsEndpoint(route, view) ?? []),
  };
}

/** Without the other clusters' tags the fleet is not known. The link is taken to be there. */
function fleetProblems({ key, hosts }: RouteState, view: ReconcilerView, scope: Scope): Problem[] {
  if (scope.peerTags.length === 0) return [];
  return hosts.flatMap(({ host }) => {
    const state = view.hosts.get(host);
    return state?.routes[0] === key ? foreseenProblems(host, state.policy, scope, true) : [];
  });
}

function hostsOf({ key, hosts }: RouteState, view: ReconcilerView, { scope, client }: PlanOptions): PlannedHost[] {
  return hosts.flatMap(({ host, health, addresses }) => {
    const state = view.hosts.get(host);
    if (!state?.routes.includes(key)) return [];
    const policy = policyJson(state.policy);
    const steers = state.policy.share ?? policy.tiers ?? policy.geoMap ?? policy.external ?? policy.probeOptions;
    const guardsState = policy.failback ?? policy.group ?? policy.quorum;
    return {
      host,
      route: key,
      strategy: descriptorOf(state.policy.strategy).name,
      health,
      addresses,
      ...((steers || guardsState) && { policy }),
      ...(client && { client: planClient(state, scope, client) }),
    };
  });
}

/** Zones that hold every host of every route, for when the real ones are not known: each host's last two labels. */
function zonesAround(lookup: Lookup, mappers: readonly Mapper[]): Zone[] {
  const hosts = mappers.flatMap((mapper) =>
    lookup.list(mapper.kind).flatMap((object) => claimsOf(mapper, object, lookup)),
  );
  const names = hosts.map((host) => normalizeName(host).replace(/^\*\./, '').split('.').slice(-2).join('.'));
  return sortedUnique(names).map((name) => ({ name, parent: name.split('.')[1] ?? '', negativeTtl: 0 }));
}

function claimsOf(mapper: Mapper, object: KubeObject, lookup: Lookup): string[] {
  const parsed = parseAnnotations(object.metadata.annotations, []);
  return parsed.type === 'valid' ? mapRoute(mapper, object, lookup, parsed.config).hosts.map(({ host }) => host) : [];
}
