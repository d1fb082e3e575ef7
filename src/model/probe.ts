import * as z from 'zod/mini';

const RELEASED_PROTOCOLS = ['http', 'https', 'tcp', 'tls'] as const;
export const PROBE_PROTOCOLS = [...RELEASED_PROTOCOLS, 'grpc', 'grpcs'] as const;

/** The name is in lower case. The value is a secret: only the probe and the peer link may carry it. */
export type ProbeHeader = { readonly name: string; readonly value: string };
export type StatusRange = { readonly from: number; readonly to: number };

/** An optional field is absent unless it changes what the probe does, so equal probes have equal JSON. */
export type Probe = {
  readonly protocol: (typeof PROBE_PROTOCOLS)[number];
  readonly port: number;
  /** Starts with a slash. Only http and https use it. */
  readonly path: string;
  readonly intervalSeconds: number;
  readonly timeoutSeconds: number;
  readonly fall: number;
  readonly rise: number;
  /** The gRPC service that is asked about. Without one, the server as a whole. */
  readonly service?: string;
  /** The HTTP statuses that pass, in order and apart. Without it, DEFAULT_STATUS. */
  readonly status?: readonly StatusRange[];
  /** Text that the first 64 KiB of an HTTP body must hold. */
  readonly body?: string;
  /** Sorted by name. Empty when there are some but a restart has lost them: such a probe is never sent. */
  readonly headers?: readonly ProbeHeader[];
  /** Host and SNI, in place of the route's host. */
  readonly host?: string;
  /** Any certificate is accepted. */
  readonly verify?: false;
};

export type ShownProbe = Omit<Probe, 'headers'> & { readonly headers?: readonly string[] };

/** As for the kubelet, a redirect passes. */
export const DEFAULT_STATUS: readonly StatusRange[] = [{ from: 200, to: 399 }];
export const PROBE_LIMITS = { statuses: 32, body: 1024, headers: 16, headerBytes: 8192, service: 256 } as const;
/** The probe writes these itself, or they would change how the request is framed. */
export const RESERVED_HEADERS: readonly string[] = [
  'connection',
  'content-length',
  'expect',
  'host',
  'http2-settings',
  'keep-alive',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
];

const DAY_SECONDS = 86_400;
// The page's types reach this file, so it imports nothing that needs Node, as schemas.ts and names.ts do.
const wholeBetween = (min: number, max: number) => z.int().check(z.gte(min), z.lte(max));

// RFC 9110, sections 5.1 and 5.5, less the bytes above ASCII.
export const isHeaderName = (name: string): boolean => /^[a-z0-9!#$%&'*+.^_`|~-]{1,128}$/.test(name);
export const isHeaderValue = (value: string): boolean => /^[\t -~]+$/.test(value) && value === value.trim();

const headersSchema = z
  .array(
    z.strictObject({
      name: z.string().check(z.refine((name) => isHeaderName(name) && !RESERVED_HEADERS.includes(name))),
      value: z.string().check(z.refine(isHeaderValue)),
    }),
  )
  .check(
    z.maxLength(PROBE_LIMITS.headers),
    z.refine((headers) => new Set(headers.map(({ name }) => name)).size === headers.length),
    z.refine((headers) => headerBytes(headers) <= PROBE_LIMITS.headerBytes),
  );

const statusSchema = z
  .strictObject({ from: wholeBetween(200, 599), to: wholeBetween(200, 599) })
  .check(z.refine(({ from, to }) => from <= to));

/**
 * For what a peer sends. Strict: without a field that we do not know, our probe would be another, and could fail a
 * healthy site. The path and the timing have the wider ranges of link version 1.
 */
export const probeSchema = z.strictObject({
  protocol: z.enum(PROBE_PROTOCOLS),
  port: wholeBetween(1, 65_535),
  path: z.string().check(z.maxLength(2048), z.regex(/^\/[!-~]*$/)),
  intervalSeconds: wholeBetween(1, DAY_SECONDS),
  timeoutSeconds: wholeBetween(1, DAY_SECONDS),
  fall: wholeBetween(1, 1000),
  rise: wholeBetween(1, 1000),
  service: z.optional(z.string().check(z.refine(isServiceName))),
  status: z.optional(z.array(statusSchema).check(z.minLength(1), z.maxLength(PROBE_LIMITS.statuses))),
  body: z.optional(z.string().check(z.minLength(1), z.maxLength(PROBE_LIMITS.body))),
  headers: z.optional(headersSchema),
  host: z.optional(z.string().check(z.refine(isProbeHost))),
  verify: z.optional(z.literal(false)),
}) satisfies z.ZodMiniType<Probe>;

export function headerBytes(headers: readonly ProbeHeader[]): number {
  return headers.reduce((sum, { name, value }) => sum + name.length + value.length, 0);
}

export function isServiceName(name: string): boolean {
  return name.length <= PROBE_LIMITS.service && /^[\w.-][\w./-]*$/.test(name);
}

/** SNI cannot be an address (RFC 6066, section 3). */
export function isProbeHost(name: string): boolean {
  return name.length <= 253 && /^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$/.test(name) && !/(^|\.)\d+$/.test(name);
}

/** Whether a peer on link version 1 would run it as we do. */
export function isReleasedProbe({ protocol, service, status, body, headers, host, verify }: Probe): boolean {
  const added = [service, status, body, headers, host, verify];
  return RELEASED_PROTOCOLS.some((each) => each === protocol) && added.every((field) => field === undefined);
}

/** The probe as people may see it: its headers' names, and not their values. */
export function shownProbe({ headers, ...rest }: Probe): ShownProbe {
  return headers ? { ...rest, headers: headers.map(({ name }) => name) } : rest;
}

/** As `k8gb.io/probe-status` is written. */
export function statusText(ranges: readonly StatusRange[]): string {
  return ranges.map(({ from, to }) => (from === to ? from : `${from}-${to}`)).join(',');
}

export function hasLostHeaders(probe: Probe): boolean {
  return probe.headers?.length === 0;
}

export function usesTls(protocol: Probe['protocol']): boolean {
  return protocol === 'https' || protocol === 'tls' || protocol === 'grpcs';
}
