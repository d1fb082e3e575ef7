// Wording that the page and the commands share. It needs neither a browser nor Node.
import type {
  AnswerJson,
  ClientJson,
  GeoRuleJson,
  Host,
  HostDetail,
  HostInCluster,
  LocalRoute,
  OutcomeJson,
  PeerJson,
  Transition,
} from '../api.ts';
import type { HoldJson, OrderJson } from '../orders-api.ts';

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** A share that is not quite none or all never reads as 0% or 100%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.01) return '<1%';
  return share > 0.99 && share < 1 ? '>99%' : `${Math.round(share * 100)}%`;
}

/** As kubectl gives ages: `45s`, `12m`, `5h`, `3d`. */
export function age(time: string, now: string): string {
  const seconds = Math.max(0, (Date.parse(now) - Date.parse(time)) / 1000);
  if (seconds < 120) return `${Math.floor(seconds)}s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** The first few of `total`, and how many more there are. */
export function some(values: readonly string[], most: number, total = values.length): string {
  const shown = values.slice(0, most);
  return shown.join(', ') + (total > shown.length ? ` +${(total - shown.length).toLocaleString('en')} more` : '');
}

export function answerText(
  { cname, addresses, reason, stranded, noQuorum }: AnswerJson,
  most = addresses.length,
): string {
  if (noQuorum) return 'SERVFAIL (no quorum)';
  if (cname !== undefined) return `CNAME ${cname}`;
  if (addresses.length > 0) return some(addresses, most);
  if (stranded?.length) return some(stranded, most);
  return reason === 'AwaitingPeers' || reason === 'FromSnapshot' || stranded ? 'SERVFAIL' : 'no records';
}

/** `resting` is out with no fault. `assumed` is in, on something other than the cluster's own word. */
export type StandingLook = 'absent' | 'resting' | 'out' | 'assumed' | 'standby' | 'serving';

/** A cell of the table of hosts by clusters. */
export function standingLook(cluster: HostInCluster | undefined): [look: StandingLook, text: string] {
  if (!cluster || cluster.hasRoute === false) return ['absent', 'no route'];
  const { eligible, reason, heard, serving, share } = cluster;
  if (!eligible) return [reason === 'Drained' || heard === 'pending' ? 'resting' : 'out', reason];
  const part = share === undefined ? 'by location' : percent(share);
  const text = serving ? part : 'standby';
  if (heard === 'held' || heard === 'probe') return ['assumed', `${text}, silent`];
  return [serving ? 'serving' : 'standby', text];
}

const HEARD: Readonly<Record<string, string>> = {
  local: 'this cluster',
  link: 'heard over the link',
  poll: 'heard by DNS polling',
  probe: 'silent; our probe of its last addresses decides',
  held: 'silent; its last word is still believed',
  expired: 'silent for too long',
  external: 'external, with no controller',
  pending: 'being asked',
};

export function externalsOf({ clusters }: Host): HostInCluster[] {
  return clusters.filter(({ external }) => external);
}

export function heardText({ heard, via }: HostInCluster): string {
  return heard === 'relay' ? `heard through ${via}` : (HEARD[heard] ?? heard);
}

export function causeText({ detail, reason, heard }: HostInCluster): string | undefined {
  if (reason === 'NotAdvertised' && heard === 'poll')
    return 'unhealthy there, or not deployed: polling cannot tell which';
  return detail;
}

export function transportText({ transport, via }: PeerJson): string {
  return transport === 'relay' ? `relay through ${via}` : transport;
}

export function moveText({ from, to, state, causes }: Transition): string {
  const [before, after] = [from, to].map((tags) => tags.join(', ') || 'none');
  if (before !== after) return `${before} → ${after}`;
  if (state === 'Down') return `${after} (Down)`;
  return `${after} (${causes.length > 0 ? 'the same members' : 'new addresses or weights'})`;
}

export function causesText({ causes }: Transition): string {
  return causes.map(({ tag, reason }) => `${tag}: ${reason}`).join(', ') || 'the Policy, a share or an address changed';
}

/** `drain eu for all`, `shift host/app.example.com to eu:90,us:10`. */
export function orderName({ kind, subject, cluster, shares = {} }: OrderJson): string {
  const to = Object.entries(shares).map((pair) => pair.join(':'));
  return cluster
    ? `${kind} ${cluster} for ${subject}`
    : `${kind} ${subject}${to.length > 0 ? ` to ${to.join(',')}` : ''}`;
}

export function orderText(order: OrderJson): string {
  const { author, origin, at, until, ramp, reason } = order;
  const given = ['given', author && `by ${author}`, `in ${origin}`, at && `at ${at}`].filter(Boolean).join(' ');
  const parts = [orderName(order), given, ramp && `moving until ${ramp.endsAt}`, until && `ends at ${until}`];
  return parts.filter(Boolean).join(', ') + (reason ? `: ${reason}` : '');
}

export function holdText({ cluster, placedBy, at, failback, until }: HoldJson): string {
  const end = failback === 'manual' ? 'a failback' : (until ?? 'it has been healthy for its delay');
  return `${cluster} held by ${placedBy} since ${at}, until ${end}`;
}

/** A hold that is ended early lets a cluster take traffic the moment that it is back, whatever its data. */
export function failbackLabel(tag: string, everyHost = false): string {
  return `Fail back to ${tag}${everyHost ? ' for all hosts' : ''}, once it is up and its data is current`;
}

type LabelledText = [name: string, value: string];

function known(facts: readonly [string, string | undefined][]): LabelledText[] {
  return facts.flatMap(([name, value]) => (value ? [[name, value]] : []));
}

function tiersText(tiers: readonly (readonly string[])[]): string {
  return tiers.map((tier) => tier.join('+')).join(',');
}

/** As the annotation has it. */
export function ruleText({ clients, tiers, stop }: GeoRuleJson): string {
  return `${some(clients, 10)} = ${tiersText(tiers)}${stop ? ',stop' : ''}`;
}

export function sharesText(shares: OutcomeJson['shares'] = {}): string {
  return Object.entries(shares)
    .map(([tag, share]) => `${tag} ${percent(share)}`)
    .join(', ');
}

export function outcomeFacts({ answer, rule, geoRule, tier, shares }: Partial<ClientJson>): LabelledText[] {
  return known([
    ['Answer', answer && answerText(answer)],
    ['Why', rule],
    ['Rule', geoRule && ruleText(geoRule)],
    ['Tier', tier?.join('+')],
    ['Shares', sharesText(shares)],
  ]);
}

export function policyFacts({ strategy, policy, answer }: HostDetail): LabelledText[] {
  const {
    from,
    order,
    tiers,
    weightBy,
    geoMap,
    external = {},
    probeOptions = {},
    weights: given,
    weightMode,
    probe,
    whenAllDown,
    fallback,
    failbackDelaySeconds,
    ...rest
  } = policy;
  const { splitBrainSeconds: _, ...details } = rest;
  const weights = Object.entries(given ?? {}).map((pair) => pair.join(':'));
  return known([
    ['Strategy', strategy],
    tiers ? ['Tiers', tiersText(tiers)] : ['Order', order?.join(', ')],
    ['Weights', given && `${weights.join(', ')} (${weightMode})`],
    ['Weight mode', given ? undefined : weightMode],
    ['Weight by', weightBy],
    ['Geo map', geoMap && counted(geoMap.length, 'rule')],
    ...Object.entries(external).map(([tag, targets]): LabelledText => ['External', `${tag} = ${targets.join(', ')}`]),
    ...Object.entries(details).map(([name, value]): [string, string] => [name, String(value)]),
    ['TTL', `${answer.ttl}s`],
    ['Probe', probe],
    ['Probe status', probeOptions.status],
    ['Probe body', probeOptions.body],
    ['Probe headers', probeOptions.headers?.join(', ')],
    ['Probe host', probeOptions.host],
    ['Probe TLS', probeOptions.tlsVerify === false ? 'any certificate' : undefined],
    ['Failback delay', failbackDelaySeconds > 0 ? `${failbackDelaySeconds}s` : undefined],
    ['When all down', fallback?.join(', ') ?? whenAllDown],
    ['Policy from', from],
  ]);
}

type LocalCheck = { readonly subject: string; readonly passes: boolean; readonly result: string };

/** The backends and probes behind a local route's Standing. */
export function checksOf({ backends, probes }: LocalRoute): LocalCheck[] {
  return [
    ...backends.map(({ name, health, ready }) => ({
      subject: name,
      passes: health === 'Healthy',
      result: ready === undefined ? health : `${health}, ${ready} ready`,
    })),
    ...probes.map(({ address, state, detail }) => ({
      subject: `probe of ${address}`,
      passes: state === 'passing',
      result: detail === undefined ? state : `${state}: ${detail}`,
    })),
  ];
}

export const STALE_VIEW = 'This replica cannot follow its API server. It answers from what it last knew.';
