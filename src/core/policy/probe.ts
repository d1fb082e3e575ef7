import { ANNOTATION_KEYS as KEYS } from '../../model/annotations.ts';
import * as forms from '../../model/forms.ts';
import { WITHHELD } from '../../model/memory.ts';
import type { Labels } from '../../model/object.ts';
import { DEFAULT_STATUS, isServiceName, PROBE_PROTOCOLS, type Probe, statusText, usesTls } from '../../model/probe.ts';
import { readChoice, tidy } from '../../model/text.ts';
import type { AnnotationReader } from './annotation-reader.ts';
import { BODY, HEADERS, PROBE_HOST, STATUSES } from './probe-forms.ts';

const MAX_PROBE_PATH_LENGTH = 1024;
const PROBE_SYNTAX = /^(https?|tcp|tls|grpcs?)(?::\/\/(?=[:/]))?(?: ?: ?(\d{1,5})?)? ?(\/[!-~]*)?$/i;
const AFTER_SEPARATOR = String.raw`[\s,;|]["']?`;
const SCHEME = '(?:https?|tcp|tls|grpcs?)';
const SECOND_PROBE = new RegExp(String.raw`${AFTER_SEPARATOR}${SCHEME}(?::\/\/)? ?: ?\d`, 'i');
/** One with no port, or a second path. In a query, as in `?checks=db,http`, that is an ordinary list. */
const SECOND_SHORT_PROBE = new RegExp(
  String.raw`${AFTER_SEPARATOR}${SCHEME}(?:$|[\s,;|"']|:?\/(?!\/))|\/[^\s,;|]*[,;|] ?\/`,
  'i',
);
const DEFAULT_PORTS = { http: 80, https: 443, tls: 443, tcp: undefined, grpc: undefined, grpcs: 443 };

const PROBE_KEYS = Object.values(KEYS).filter((key) => key.startsWith(KEYS.probe));

const PROBE: forms.Form<Pick<Probe, 'protocol' | 'port' | 'path' | 'service'>> = {
  expected:
    '"http:80/healthz", "https:443/healthz", "tcp:5432", "tls:443", "grpc:50051" or "grpcs:443/my.Service", with no host and no space in the path',
  read(text) {
    const [, scheme = '', digits, path] = PROBE_SYNTAX.exec(tidy(text)) ?? [];
    const protocol = readChoice(scheme, PROBE_PROTOCOLS);
    if (!protocol) return undefined;
    const port = forms.within(digits === undefined ? DEFAULT_PORTS[protocol] : Number(digits), 1, 65535);
    if (port === undefined) return undefined;
    const service = protocol.startsWith('grpc') ? (path?.slice(1) ?? '') : undefined;
    if (service === '') return { protocol, port, path: '/' };
    if (service) return isServiceName(service) ? { protocol, port, path: '/', service } : undefined;
    // `http://host/path` would read as the path `//host/path`.
    const badPath =
      path && (!protocol.startsWith('http') || path.startsWith('//') || path.length > MAX_PROBE_PATH_LENGTH);
    return badPath ? undefined : { protocol, port, path: path ?? '/' };
  },
  objection(text) {
    const value = tidy(text.slice(0, 2 * MAX_PROBE_PATH_LENGTH)).replace(/^[\s["']+/, '');
    const several = SECOND_PROBE.test(value) || SECOND_SHORT_PROBE.test(value.replace(/\?\S*/, ''));
    return several
      ? 'that is more than one probe, and a route has one. If it is one path, write a comma as %2C'
      : undefined;
  },
};

export function readProbe(reader: AnnotationReader): { probe?: Probe } {
  if (!reader.has(KEYS.probe)) {
    reader.ignore(PROBE_KEYS, `without ${KEYS.probe}`);
    return {};
  }
  const target = reader.optional(KEYS.probe, PROBE);
  const timing = {
    intervalSeconds: reader.optional(KEYS.probeInterval, forms.seconds(1, 3600)) ?? 2,
    timeoutSeconds: reader.optional(KEYS.probeTimeout, forms.seconds(1, 60)) ?? 1,
    fall: reader.optional(KEYS.probeFall, forms.count(1, 100)) ?? 2,
    rise: reader.optional(KEYS.probeRise, forms.count(1, 100)) ?? 3,
  };
  const options = readOptions(reader, target?.protocol);
  if (!target) return {};
  const { service, ...where } = target;
  // In the order of `probeSchema`, since Policies are compared by their JSON.
  return { probe: { ...where, ...timing, ...(service && { service }), ...options } };
}

/** With no protocol, which is a mistake of its own, all are checked. */
function readOptions(reader: AnnotationReader, protocol: Probe['protocol'] | undefined): Partial<Probe> {
  function option<Value>(key: string, form: forms.Form<Value>, applies: (to: Probe['protocol']) => boolean) {
    if (!protocol || applies(protocol)) return reader.optional(key, form);
    reader.ignore([key], `with a probe by ${protocol}`);
    return undefined;
  }
  const isHttp = (to: string) => to.startsWith('http');
  const status = option(KEYS.probeStatus, STATUSES, isHttp);
  const body = option(KEYS.probeBody, BODY, isHttp);
  const headers = option(KEYS.probeHeaders, HEADERS, (to) => to !== 'tcp' && to !== 'tls');
  const host = option(KEYS.probeHost, PROBE_HOST, (to) => to !== 'tcp');
  const verify = option(KEYS.probeTlsVerify, forms.BOOLEAN, usesTls);
  return {
    ...(status && statusText(status) !== statusText(DEFAULT_STATUS) && { status }),
    ...(body && { body }),
    ...(headers && { headers }),
    ...(host && { host }),
    ...(verify === false && { verify }),
  };
}

/** Remembered annotations lack the probe's headers. The route's present ones serve, if they are for the same probe. */
export function withHeadersOf(current: Labels, remembered: Labels): Labels {
  if (remembered[KEYS.probeHeaders] !== WITHHELD) return remembered;
  const text = current[KEYS.probeHeaders] ?? '';
  const isSame = PROBE_KEYS.every((key) => key === KEYS.probeHeaders || current[key] === remembered[key]);
  return isSame && HEADERS.read(text) ? { ...remembered, [KEYS.probeHeaders]: text } : remembered;
}
