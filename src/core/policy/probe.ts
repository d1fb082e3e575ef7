import { ANNOTATION_KEYS as KEYS } from '../../model/annotations.ts';
import * as forms from '../../model/forms.ts';
import type { Probe } from '../../model/probe.ts';
import { readChoice, tidy } from '../../model/text.ts';
import type { AnnotationReader } from './annotation-reader.ts';

const MAX_PROBE_PATH_LENGTH = 1024;
const PROBE_SYNTAX = /^(https?|tcp|tls)(?::\/\/(?=[:/]))?(?: ?: ?(\d{1,5})?)? ?(\/[!-~]*)?$/i;
const AFTER_SEPARATOR = String.raw`[\s,;|]["']?`;
const SCHEME = '(?:https?|tcp|tls|grpcs?)';
const SECOND_PROBE = new RegExp(String.raw`${AFTER_SEPARATOR}${SCHEME}(?::\/\/)? ?: ?\d`, 'i');
/** One with no port, or a second path. In a query, as in `?checks=db,http`, that is an ordinary list. */
const SECOND_SHORT_PROBE = new RegExp(
  String.raw`${AFTER_SEPARATOR}${SCHEME}(?:$|[\s,;|"']|:?\/(?!\/))|\/[^\s,;|]*[,;|] ?\/`,
  'i',
);
const DEFAULT_PORTS = { http: 80, https: 443, tls: 443, tcp: undefined };

const PROBE: forms.Form<Pick<Probe, 'protocol' | 'port' | 'path'>> = {
  expected: '"http:80/healthz", "https:443/healthz", "tcp:5432" or "tls:443", with no host and no space in the path',
  read(text) {
    const [, scheme = '', digits, path] = PROBE_SYNTAX.exec(tidy(text)) ?? [];
    const protocol = readChoice(scheme, ['http', 'https', 'tcp', 'tls']);
    if (!protocol) return undefined;
    const port = forms.within(digits === undefined ? DEFAULT_PORTS[protocol] : Number(digits), 1, 65535);
    // `http://host/path` would read as the path `//host/path`.
    const badPath =
      path && (!protocol.startsWith('http') || path.startsWith('//') || path.length > MAX_PROBE_PATH_LENGTH);
    return port === undefined || badPath ? undefined : { protocol, port, path: path ?? '/' };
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
    reader.ignore([KEYS.probeInterval, KEYS.probeTimeout, KEYS.probeFall, KEYS.probeRise], `without ${KEYS.probe}`);
    return {};
  }
  const target = reader.optional(KEYS.probe, PROBE);
  const timing = {
    intervalSeconds: reader.optional(KEYS.probeInterval, forms.seconds(1, 3600)) ?? 2,
    timeoutSeconds: reader.optional(KEYS.probeTimeout, forms.seconds(1, 60)) ?? 1,
    fall: reader.optional(KEYS.probeFall, forms.count(1, 100)) ?? 2,
    rise: reader.optional(KEYS.probeRise, forms.count(1, 100)) ?? 3,
  };
  return target ? { probe: { ...target, ...timing } } : {};
}
