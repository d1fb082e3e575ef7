import type { Mapper } from '../mappers/mapper.ts';
import { compact, sortedUnique } from '../model/collections.ts';
import { messageOf } from '../model/log.ts';
import type { HostMemory } from '../model/memory.ts';
import { localTargetsName } from '../model/names.ts';
import { isSameKind, type KubeObject, type Lookup, type ResourceKind } from '../model/object.ts';
import type { Watch } from '../model/ports.ts';
import type { Problem } from '../model/problem.ts';
import { parseRouteKey, type RouteState, routeKey } from '../model/state.ts';
import type { StoreChange } from '../objects/store.ts';
import { Configs, type Configured } from './configs.ts';
import { Dependencies, questionsAbout, recordingLookup } from './dependencies.ts';
import { Drains, underDrain } from './drains.ts';
import { type EvaluatedHost, type Evaluation, evaluateHost, type Previous } from './evaluate-host.ts';
import { type Mapping, Mappings } from './mappings.ts';
import { isInScope, knownTags, type ReconcilerOptions } from './options.ts';
import { problem } from './reasons.ts';
import { type Recalled, recall } from './recall.ts';

export type EvaluatedRoute = Omit<RouteState, 'hosts'> & {
  readonly hosts: readonly EvaluatedHost[];
  readonly configured: Configured;
  /** The last that could be evaluated. */
  readonly mapping?: Mapping;
};

/** The routes that have opted in, each judged alone from the cache, its probes and its hostname lookups. */
export class RouteTable {
  readonly states = new Map<string, EvaluatedRoute>();
  readonly #options: ReconcilerOptions;
  readonly #wake: (key: string) => void;
  readonly #mappers: ReadonlyMap<string, Mapper>;
  readonly #configs: Configs;
  readonly #mappings: Mappings;
  readonly #drains: Drains;
  /** Routes that were woken for more than a drain. */
  readonly #changed = new Set<string>();
  /** On backends. */
  readonly #dependencies = new Dependencies();
  readonly #watches = new Map<string, readonly Watch<{ readonly state: string }>[]>();
  readonly #memories = new Map<string, Map<string, HostMemory>>();

  constructor(options: ReconcilerOptions, wake: (key: string) => void) {
    const { store, mappers, scope } = options;
    this.#options = options;
    this.#wake = wake;
    this.#mappers = new Map(mappers.map((mapper) => [mapper.kind.kind, mapper]));
    if (this.#mappers.size < mappers.length) throw new Error('two Mappers are for kinds of the same name');
    this.#configs = new Configs(knownTags(scope));
    this.#mappings = new Mappings(store, scope);
    this.#drains = new Drains(store, scope.namespace);
  }

  /** Wakes the object, if it may be a route, and every route that depends on it. */
  note(change: StoreChange): void {
    const { kind, before, after } = change;
    const mapper = this.#mappers.get(kind.kind);
    const versions = [before, after].filter((object) => object !== undefined);
    const annotated = versions.find(({ metadata }) => metadata.annotations)?.metadata;
    if (annotated && mapper && isSameKind(mapper.kind, kind)) {
      this.#touch(routeKey(kind.kind, annotated.namespace, annotated.name));
    }
    const questions = questionsAbout(kind, versions);
    for (const key of this.#dependencies.whoAsked(questions)) this.#touch(key);
    for (const key of this.#mappings.whoAsked(questions)) {
      this.#mappings.outdate(key);
      this.#touch(key);
    }
    for (const key of this.#drains.touchedBy(change, this.states)) this.#wake(key);
  }

  dependentsOf(kind: ResourceKind, object: KubeObject): RouteState[] {
    const questions = questionsAbout(kind, [object]);
    const keys = [...this.#dependencies.whoAsked(questions), ...this.#mappings.whoAsked(questions)];
    return sortedUnique(keys).flatMap((key) => this.states.get(key) ?? []);
  }

  /** Whether any first probe or first lookup is still out. */
  waiting(): boolean {
    return [...this.#watches.values()].some((watches) => watches.some((watch) => watch.current().state === 'pending'));
  }

  /** What was stored about a host before a restart. It is given once. */
  takeMemory(key: string, host: string): HostMemory | undefined {
    const memories = this.#memories.get(key);
    const memory = memories?.get(host);
    if (memories?.delete(host) && memories.size === 0) this.#memories.delete(key);
    return memory;
  }

  update(key: string): void {
    if (this.#changed.delete(key)) this.#updateWhole(key);
    else this.#updateDrain(key);
  }

  stop(): void {
    for (const watch of [...this.#watches.values()].flat()) watch.stop();
    this.#watches.clear();
  }

  #touch(key: string): void {
    this.#changed.add(key);
    this.#wake(key);
  }

  #updateDrain(key: string): void {
    const state = this.states.get(key);
    if (!state?.config) return;
    const drain = this.#drains.of(key, state.config);
    const hosts = state.hosts.map((host) => ({ ...host, standing: underDrain(host.judged, host.addresses, drain) }));
    this.states.set(key, { ...state, hosts });
  }

  #updateWhole(key: string): void {
    const asked = new Set<string>();
    const watches: Watch<{ readonly state: string }>[] = [];
    const state = this.#evaluate(key, recordingLookup(this.#options.store, asked), watches);
    for (const watch of this.#watches.get(key) ?? []) watch.stop();
    if (watches.length > 0) this.#watches.set(key, watches);
    else this.#watches.delete(key);
    this.#dependencies.set(key, [...asked]);
    if (!state?.config) this.#mappings.forget(key);
    if (state) this.states.set(key, state);
    else {
      this.states.delete(key);
      this.#memories.delete(key);
    }
  }

  #evaluate(key: string, lookup: Lookup, watches: Watch<{ readonly state: string }>[]): EvaluatedRoute | undefined {
    const { store, scope, prober, resolver } = this.#options;
    const { kind: kindName, namespace, name } = parseRouteKey(key);
    const mapper = this.#mappers.get(kindName);
    const object = mapper && store.get(mapper.kind, namespace, name);
    if (!mapper || !object || !isInScope(object, scope)) return undefined;

    const known = this.states.get(key);
    const before = known?.object.metadata.uid === object.metadata.uid ? known : undefined;
    const recalled = before ? undefined : recall(store, object);
    const lastValid = before?.validAnnotations ?? recalled?.memory?.annotations;
    const configured =
      before?.object === object ? before.configured : this.#configs.read(object.metadata.annotations, lastValid);
    if (!configured) return undefined;
    const { config, validAnnotations } = configured;
    const problems = [...configured.problems];
    if (!config) return { key, kind: mapper.kind, object, configured, hosts: [], problems };
    if (recalled?.memory) this.#memories.set(key, new Map(Object.entries(recalled.memory.hosts)));

    const follow = <Value extends { readonly state: string }>(watch: Watch<Value>): Value => {
      watches.push(watch);
      return watch.current();
    };
    const wake = this.#touch.bind(this, key);
    const evaluation: Evaluation = {
      scope,
      namespace,
      config,
      lookup,
      problems,
      drain: this.#drains.of(key, config),
      resolve: (hostname) => follow(resolver.watch(hostname, wake)),
      probe: (target) => follow(prober.watch(target, wake)),
    };
    let mapping = before?.mapping;
    let hosts: readonly EvaluatedHost[];
    try {
      const kept = before?.object === object && this.#mappings.holds(key) ? mapping : undefined;
      const current = kept ?? this.#mappings.map(key, mapper, object, config.hostnames);
      hosts = evaluateHosts(current, evaluation, before, recalled);
      mapping = current;
    } catch (error) {
      this.#mappings.outdate(key);
      problems.push(mapperFailure(error));
      hosts = mapping ? evaluateHosts(mapping, evaluation, before) : [];
    }
    return {
      key,
      kind: mapper.kind,
      object,
      configured,
      config,
      validAnnotations,
      mapping,
      hosts,
      problems: compact(problems),
    };
  }
}

function mapperFailure(error: unknown): Problem {
  return problem('MapperFailed', `the object could not be read: ${messageOf(error).slice(0, 300)}`);
}

function evaluateHosts(
  { claims, problems }: Mapping,
  evaluation: Evaluation,
  before: EvaluatedRoute | undefined,
  recalled?: Recalled,
): EvaluatedHost[] {
  evaluation.problems.push(...problems);
  const earlier = new Map<string, Previous>(before?.hosts.map((state) => [state.host, state]));
  return claims.map((claim) => {
    const stored = recalled?.targets(localTargetsName(claim.host, claim.zone));
    return evaluateHost(claim, stored ? { addresses: stored, answered: stored } : earlier.get(claim.host), evaluation);
  });
}
