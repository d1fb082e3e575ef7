import type { Mapper } from '../../mappers/mapper.ts';
import { compact, MultiMap, sortedUnique } from '../../model/collections.ts';
import { DNS_ENDPOINT } from '../../model/kinds/dns-endpoint.ts';
import type { StoreChange } from '../../model/object.ts';
import { isSameKind, type KubeObject, type ResourceKind } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import { parseRouteKey, routeKey } from '../../model/state.ts';
import { Allowance } from './allowance.ts';
import { Configs } from './configs.ts';
import { Dependencies, questionsAbout, recordingLookup } from './dependencies.ts';
import { Drains, underDrain } from './drains.ts';
import { judgeHost, probeProblems } from './evaluate-host.ts';
import { type EvaluatedRoute, evaluateRoute, type RecalledHost, type Surroundings } from './evaluate-route.ts';
import { Mappings } from './mappings.ts';
import { knownTags, type ReconcilerOptions } from './options.ts';
import { RouteWatches } from './route-watches.ts';

/** The routes that have opted in, and which of them a change wakes. */
export class RouteTable {
  readonly states = new Map<string, EvaluatedRoute>();
  /** Keys of the routes that claim each host, including those that lose. */
  readonly claimants = new MultiMap<string>();
  readonly #wake: (key: string) => void;
  readonly #mappers: ReadonlyMap<string, Mapper>;
  readonly #around: Surroundings;
  /** Routes that were woken for more than a drain or a probe. */
  readonly #changed = new Set<string>();
  /** By route, the hosts whose probes have changed. */
  readonly #probed = new Map<string, Set<string>>();
  /** On backends. */
  readonly #dependencies = new Dependencies();
  readonly #watches = new Map<string, RouteWatches>();
  readonly #memories = new Map<string, Map<string, RecalledHost>>();

  constructor(options: ReconcilerOptions, wake: (key: string) => void) {
    const { store, mappers, scope } = options;
    this.#wake = wake;
    this.#mappers = new Map(mappers.map((mapper) => [mapper.kind.kind, mapper]));
    if (this.#mappers.size < mappers.length) throw new Error('two Mappers are for kinds of the same name');
    this.#around = {
      ...options,
      configs: new Configs(knownTags(scope)),
      mappings: new Mappings(store, scope),
      drains: new Drains(store, scope.namespace, { clock: options.clock, routes: this.states, wake }),
      allowance: new Allowance(scope.routes.namespaceLimit, (key) => this.#touch(key)),
      claimants: this.claimants,
    };
  }

  /** Wakes every route. Those that were served before a restart come first, and so keep their place under the limit. */
  noteAll(): void {
    const { store, mappers } = this.#around;
    for (const endpoint of store.list(DNS_ENDPOINT)) {
      const owner = endpoint.metadata.ownerReferences?.find(({ controller }) => controller);
      if (owner && this.#mappers.has(owner.kind)) {
        this.#touch(routeKey(owner.kind, endpoint.metadata.namespace, owner.name));
      }
    }
    for (const { kind } of mappers) for (const after of store.list(kind)) this.note({ kind, before: undefined, after });
  }

  /** A kind that was unread has been read. */
  noteRead(): void {
    for (const { key, remembered } of this.states.values()) if (remembered) this.#touch(key);
  }

  /** Wakes the object, if it may be a route, and every route that depends on it. */
  note(change: StoreChange): void {
    const { mappings, drains } = this.#around;
    const { kind, before, after } = change;
    const mapper = this.#mappers.get(kind.kind);
    const versions = [before, after].filter((object) => object !== undefined);
    const annotated = versions.find(({ metadata }) => metadata.annotations)?.metadata;
    if (annotated && mapper && isSameKind(mapper.kind, kind)) {
      this.#touch(routeKey(kind.kind, annotated.namespace, annotated.name));
    }
    const questions = questionsAbout(kind, versions);
    for (const key of this.#dependencies.whoAsked(questions)) this.#touch(key);
    for (const key of mappings.isFirstOverride(change) ? this.states.keys() : mappings.whoAsked(questions)) {
      mappings.outdate(key);
      this.#touch(key);
    }
    for (const key of drains.touchedBy(change, this.states)) this.#wake(key);
  }

  dependentsOf(kind: ResourceKind, object: KubeObject): EvaluatedRoute[] {
    const questions = questionsAbout(kind, [object]);
    const keys = [...this.#dependencies.whoAsked(questions), ...this.#around.mappings.whoAsked(questions)];
    return sortedUnique(keys).flatMap((key) => this.states.get(key) ?? []);
  }

  /** Whether any first probe or first lookup is still out. */
  waiting(): boolean {
    for (const watches of this.#watches.values()) if (watches.isWaiting) return true;
    return false;
  }

  /** What was stored about a host before a restart. It is given once. */
  takeMemory(key: string, host: string): RecalledHost | undefined {
    const memories = this.#memories.get(key);
    const memory = memories?.get(host);
    if (memories?.delete(host) && memories.size === 0) this.#memories.delete(key);
    return memory;
  }

  /** Adds to `hosts` those that may have changed with the route. */
  update(key: string, hosts: Set<string>): void {
    const probed = this.#probed.get(key);
    this.#probed.delete(key);
    if (this.#changed.delete(key)) this.#updateWhole(key, hosts);
    else this.#updateStandings(key, probed, hosts);
  }

  stop(): void {
    for (const watches of this.#watches.values()) watches.stop();
    this.#watches.clear();
    this.#around.drains.stop();
  }

  #touch(key: string, host?: string): void {
    if (host === undefined) this.#changed.add(key);
    else this.#probed.set(key, (this.#probed.get(key) ?? new Set<string>()).add(host));
    this.#wake(key);
  }

  /** Costs only what has changed: each of a large route's probes ends in a turn of its own. */
  #updateStandings(key: string, probed: ReadonlySet<string> | undefined, changed: Set<string>): void {
    const route = this.states.get(key);
    if (!route?.config) return;
    const drain = this.#around.drains.of(key, route.config);
    const watches = this.#watches.get(key);
    const refusals: Problem[] = [];
    let first = 0;
    const hosts = route.hosts.map((state) => {
      const offset = first;
      first += state.probes.length;
      if (!(watches && probed?.has(state.host))) {
        if (drain === route.drain) return state;
        changed.add(state.host);
        return { ...state, standing: underDrain(state.judged, state.addresses, drain) };
      }
      changed.add(state.host);
      const probes = state.probes.map(({ address }, at) => ({ address, result: watches.probeResult(offset + at) }));
      const next = judgeHost({ ...state, probes }, state.answered, drain);
      refusals.push(...probeProblems(next));
      return next;
    });
    const others = route.problems.filter(({ reason, host }) => reason !== 'ProbeRefused' || !probed?.has(host ?? ''));
    this.states.set(key, { ...route, hosts, drain, problems: compact([...others, ...refusals]) });
  }

  #updateWhole(key: string, changed: Set<string>): void {
    const { store, mappings, allowance } = this.#around;
    const { kind, namespace, name } = parseRouteKey(key);
    const mapper = this.#mappers.get(kind);
    const before = this.states.get(key);
    const asked = new Set<string>();
    const lookup = recordingLookup(store, asked);
    const watches = new RouteWatches(this.#around, this.#touch.bind(this, key));
    allowance.reconsider(key, namespace);
    const result = mapper && evaluateRoute({ key, mapper, namespace, name, before, lookup, watches }, this.#around);
    const route = result?.route;
    allowance.charge(key, namespace, result?.demand);

    this.#watches.get(key)?.stop();
    if (watches.isEmpty) this.#watches.delete(key);
    else this.#watches.set(key, watches);
    this.#dependencies.set(key, [...asked]);
    if (!route?.config) mappings.forget(key);
    if (result?.recalled) this.#memories.set(key, result.recalled);
    if (!route?.hosts.length) this.#memories.delete(key);
    if (route) this.states.set(key, route);
    else this.states.delete(key);

    const kept = new Set(route?.hosts.map(({ host }) => host));
    for (const { host } of before?.hosts ?? []) {
      if (!kept.has(host)) this.claimants.delete(host, key);
      changed.add(host);
    }
    for (const host of kept) {
      this.claimants.add(host, key);
      changed.add(host);
    }
  }
}
