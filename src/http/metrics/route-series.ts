// The series of each route and host. They are read from the view at each scrape, so they go when the route goes.

import { isDown } from '../../core/health/condition.ts';
import { addressesOf, clustersOf } from '../../model/decision.ts';
import { localTargetsName } from '../../model/names.ts';
import type { Problem } from '../../model/problem.ts';
import type { Health, HostState, ReconcilerView, RouteState } from '../../model/state.ts';
import { inSlices } from '../../runtime/slices.ts';
import { descriptorOf, strategyNames } from '../../strategies/registry.ts';
import type { Activity } from './activity.ts';
import { type Family, label, renderFamily, type Sample } from './exposition.ts';

type RouteFacts = {
  readonly route: RouteState;
  readonly labels: string;
  /** The hosts that the route serves, with how many addresses each is answered with. */
  readonly served: readonly { readonly state: HostState; readonly health: Health; readonly targets: number }[];
  readonly problems: readonly Problem[];
};

const HEALTHS: readonly Health[] = ['Healthy', 'Unhealthy', 'NotFound'];

const HOST_ALL_DOWN: Family<HostState> = {
  name: 'gslb_lite_host_all_down',
  help: 'Present, as 1, while no cluster is eligible for the host.',
  samples: (state) => (isDown(state) ? [[label('host', state.host), 1]] : []),
};

export async function* renderRouteSeries(
  view: ReconcilerView,
  tag: string,
  activity: Activity,
): AsyncGenerator<string> {
  const routes: RouteFacts[] = [];
  await inSlices(view.routes.values(), (route) => routes.push(factsOf(route, view)));
  for (const family of routeFamilies(tag, activity)) yield* renderFamily(family, routes);
  yield* renderFamily(HOST_ALL_DOWN, [...view.hosts.values()]);
}

function factsOf(route: RouteState, view: ReconcilerView): RouteFacts {
  const { namespace, name } = route.object.metadata;
  return {
    route,
    // k8gb's two labels would not tell an Ingress from an HTTPRoute of the same name.
    labels: [label('namespace', namespace), label('name', name), label('kind', route.kind.kind)].join(','),
    served: route.hosts.flatMap(({ host, health }) => {
      const state = view.hosts.get(host);
      if (!state?.routes.includes(route.key)) return [];
      return [{ state, health, targets: addressesOf(state.decision.answer).length }];
    }),
    problems: view.problemsOf(route),
  };
}

function routeFamilies(tag: string, activity: Activity): Family<RouteFacts>[] {
  const geotag = label('geotag', tag);
  const ownTargets = ({ decision }: HostState) =>
    clustersOf(decision.answer).find((cluster) => cluster.tag === tag)?.addresses.length ?? 0;
  return [
    {
      name: 'k8gb_gslb_reconciliation_loops_total',
      help: 'Times the route changed and had no error.',
      samples: ({ route, labels }) => [[labels, activity.countsOf(route.key).successes]],
    },
    {
      name: 'k8gb_gslb_errors_total',
      help: 'Times the route changed and had an error, and failed writes for it.',
      samples: ({ route, labels }) => [[labels, activity.countsOf(route.key).errors]],
    },
    {
      name: 'k8gb_gslb_healthy_records',
      help: "Addresses in the answers for the route's hosts.",
      samples: ({ labels, served }) => [[labels, sum(served, ({ targets }) => targets)]],
    },
    {
      name: 'k8gb_gslb_healthy_local_records',
      help: "This cluster's addresses in the answers for the route's hosts.",
      samples: ({ labels, served }) => [[`${labels},${geotag}`, sum(served, ({ state }) => ownTargets(state))]],
    },
    {
      name: 'k8gb_gslb_service_status_num',
      help: "The route's hosts, by the health of their backends here.",
      samples: ({ route, labels }) =>
        HEALTHS.map((status) => [
          `${labels},status="${status}"`,
          sum(route.hosts, ({ health }) => Number(health === status)),
        ]),
    },
    ...strategyNames().map((strategy) => strategyFamily(strategy, tag)),
    {
      name: 'k8gb_endpoint_status_num',
      help: 'Addresses of each name whose records the route holds.',
      samples: endpointSamples,
    },
    {
      name: 'gslb_lite_route_problems',
      help: "The route's problems, by reason code. Absent when it has none.",
      samples: problemSamples,
    },
  ];
}

function strategyFamily(name: string, tag: string): Family<RouteFacts> {
  return {
    name: `k8gb_gslb_status_count_for_${name.toLowerCase()}`,
    help: `Addresses in the answers of a ${name} route, under the health of its backends here.`,
    samples({ route, labels, served }) {
      const strategy = route.config?.policy.strategy;
      if (!strategy || descriptorOf(strategy).name !== name) return [];
      const role = descriptorOf(strategy).role?.(strategy, tag) ?? '';
      return HEALTHS.map((status) => [
        `${labels},status="${status}${role}"`,
        sum(served, ({ health, targets }) => (health === status ? targets : 0)),
      ]);
    },
  };
}

function endpointSamples({ route, labels, served }: RouteFacts): Sample[] {
  const samples: Sample[] = [];
  for (const { state, targets } of served) {
    if (state.routes[0] !== route.key) continue;
    samples.push([`${labels},${label('dns_name', state.host)}`, targets]);
    if (!state.local?.eligible) continue;
    const localTargets = localTargetsName(state.host, state.zone);
    samples.push([`${labels},${label('dns_name', localTargets)}`, state.local.addresses.length]);
  }
  return samples;
}

function problemSamples({ labels, problems }: RouteFacts): Sample[] {
  const counts = new Map<string, number>();
  for (const { severity, reason } of problems) {
    const key = `${labels},${label('severity', severity)},${label('reason', reason)}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts];
}

function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
