import type { Command } from 'commander';
import { openGeoDatabase } from '../../dns/server/geo/database.ts';
import { outcomeFacts } from '../../http/admin/page/words.ts';
import { readManifests } from '../../kube/manifests/read.ts';
import { DEFAULT_NAMESPACE, formatPlace } from '../../kube/manifests/reasons.ts';
import { MAPPERS } from '../../mappers/registry.ts';
import { canonicalIp } from '../../model/addresses.ts';
import type { Variable } from '../../runtime/settings/definitions.ts';
import type { Settings } from '../../runtime/settings/settings.ts';
import {
  type OutputFormat,
  outputOption,
  paint,
  printable,
  printJson,
  printLine,
  printNote,
  printSection,
  printTable,
  SEVERITY_COLORS,
  UsageError,
} from '../output.ts';
import { addSettingOptions, settingsFrom, settingValues } from '../settings-options.ts';
import type { PlanClient } from './client.ts';
import { makePlan, type Plan } from './plan.ts';

type PlanFlags = { filename: string[]; namespace: string; client?: string; output: OutputFormat };

const SETTINGS: readonly Variable[] = [
  'DNS_ZONE',
  'EDGE_DNS_ZONE',
  'DNS_ZONES',
  'CLUSTER_GEO_TAG',
  'EXT_GSLB_CLUSTERS_GEO_TAGS',
  'WITNESS_TAGS',
  'CLUSTER_EXPOSED_IPS',
  'WATCH_NAMESPACES',
  'ROUTE_SELECTOR',
  'HOST_NAMESPACES',
  'POD_NAMESPACE',
  'STATIC_NAMESPACES',
  'CLUSTER_DOMAIN',
  'GEOIP_DATABASE',
  'GEOIP_FIELDS',
  'CLUSTER_LOCATIONS',
];

const HELP = `
No setting is required here. Without a zone every host counts, and without the other clusters' tags no tag is checked.
It exits with 1 if it finds an error. What only a live cluster can know is a warning.

Examples:
  gslb-lite plan -f manifests/ --dns-zone cloud.example.com
  helm template shop ./chart | gslb-lite plan -f - -n shop -o json`;

export function define(command: Command): void {
  command
    .description('Show what these manifests would publish, and what is wrong with them. It uses no network.')
    .requiredOption('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input')
    .option('-n, --namespace <name>', 'the namespace of objects that name none', DEFAULT_NAMESPACE)
    .option('--client <ip>', 'also show the rule, tier and shares for this client, if every member were eligible')
    .addOption(outputOption())
    .addHelpText('after', HELP);
  addSettingOptions(command, SETTINGS).action(async ({ filename, namespace, client, output }: PlanFlags) => {
    const scope = scopeFrom(command);
    const asked = client === undefined ? undefined : await clientFrom(client, scope);
    const manifests = await readManifests(filename);
    const staticNamespaces = settingValues(command).STATIC_NAMESPACES ? scope.routes.staticNamespaces : undefined;
    const plan = makePlan(manifests, {
      mappers: MAPPERS,
      scope,
      namespace: namespace.trim() || DEFAULT_NAMESPACE,
      staticNamespaces,
      client: asked,
    });
    if (output === 'json') printJson(plan);
    else printPlan(plan);
    if (manifests.objects.length + manifests.problems.length === 0)
      printNote('no Kubernetes object was found in the input');
    else if (scope.zones.length === 0) printNote('every host counts, because no zone is set (--dns-zone)');
    if (asked && !asked.geo) printNote('the client has no location, because no database is set (--geoip-database)');
    if (plan.hosts.some(({ policy }) => policy?.external)) printNote('externals are neither resolved nor probed here');
    if (plan.problems.some(({ severity }) => severity === 'error')) process.exitCode = 1;
  });
}

function scopeFrom(command: Command): Settings {
  const given = settingValues(command);
  const hasZone = given.DNS_ZONE !== undefined || given.DNS_ZONES !== undefined;
  const settings = settingsFrom(command, {
    // Once the other tags are given, tags are checked, and ours is needed too.
    ...(given.EXT_GSLB_CLUSTERS_GEO_TAGS === undefined && { CLUSTER_GEO_TAG: 'local' }),
    ...(!hasZone && { DNS_ZONE: `zone.${given.EDGE_DNS_ZONE?.trim() ?? 'invalid'}` }),
  });
  return hasZone ? settings : { ...settings, zones: [] };
}

async function clientFrom(text: string, { dns: { geoip, locations } }: Settings): Promise<PlanClient> {
  const client = canonicalIp(text.trim().replace(/^\[(.*)\]$/, '$1'));
  if (!client) throw new UsageError(`--client is "${printable(text)}"; it takes an IPv4 or IPv6 address`);
  return { client, locations, geo: geoip && { database: await openGeoDatabase(geoip.database), fields: geoip.fields } };
}

function printPlan({ hosts, problems }: Plan): void {
  if (hosts.length > 0) {
    printTable(
      ['HOST', 'ROUTE', 'STRATEGY', 'HEALTH', 'ADDRESSES'],
      hosts.map(({ host, route, strategy, health, addresses }) => [
        host,
        route,
        strategy,
        { text: health, color: health === 'Healthy' ? 'green' : 'yellow' },
        addresses.join(', ') || '-',
      ]),
    );
    printSection(
      ['HOST', 'EXTERNAL', 'TARGETS'],
      hosts.flatMap(({ host, policy }) =>
        Object.entries(policy?.external ?? {}).map(([tag, targets]) => [host, tag, targets.join(', ')]),
      ),
    );
    printSection(
      ['HOST', 'FAILBACK', 'GROUP', 'QUORUM'],
      hosts.flatMap(({ host, policy }) => {
        const { failback, group, quorum } = policy ?? {};
        return failback || group || quorum ? [[host, failback ?? 'auto', group ?? '-', String(quorum ?? false)]] : [];
      }),
    );
    for (const { host, client } of new Map(hosts.map((each) => [each.host, each])).values()) {
      if (!client) continue;
      printLine();
      printLine(`${host} for ${client.address}, with every member eligible`, 'bold');
      for (const [name, value] of outcomeFacts(client)) printLine(`${name}:`.padEnd(8) + value);
    }
    printLine();
  }
  for (const { file, line, severity, reason, route, message } of problems) {
    const place = printable(formatPlace({ file, line }));
    const label = paint(`${severity} ${reason}`, SEVERITY_COLORS[severity]);
    process.stdout.write(`${place}: ${label}: ${printable(route ? `${route}: ${message}` : message)}\n`);
  }
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const names = new Set(hosts.map(({ host }) => host)).size;
  printLine(
    [counted(names, 'host'), counted(errors, 'error'), counted(problems.length - errors, 'warning')].join(', '),
  );
}

/** With no separator for thousands, since scripts read it. */
function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
