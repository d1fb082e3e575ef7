// RFC 9460: the data of SVCB and HTTPS records. A parameter is checked and written from its bytes, so `port=53` and
// `key3="\000\053"` are one and the same.
import ipaddr from 'ipaddr.js';
import { canonicalIp } from '../../model/addresses.ts';
import { packIp } from '../wire/ip.ts';
import type { Bytes } from '../wire/names.ts';
import {
  joinFields,
  nameField,
  numberField,
  packShort,
  quote,
  type Rdata,
  readString,
  refuse,
  writeString,
} from './fields.ts';

type ServiceParameter = {
  readonly name: string;
  readonly pack: (value: Bytes) => Bytes;
  readonly write: (data: Bytes) => string;
};

const MANDATORY = 0;
const ALPN = 1;
const NO_DEFAULT_ALPN = 2;
const MAX_KEY = 65_534;
const MAX_PROTOCOL_SIZE = 255;

/** By key. */
const PARAMETERS: readonly ServiceParameter[] = [
  { name: 'mandatory', pack: packKeys, write: (data) => mandatoryKeys(data).map(nameOf).join(',') },
  { name: 'alpn', pack: packProtocols, write: writeProtocols },
  { name: 'no-default-alpn', pack: (value) => value, write: () => refuse('no-default-alpn takes no value') },
  {
    name: 'port',
    pack: (value) => numberField('port', value).data,
    write: (data) => (data.length === 2 ? String(unpackShort(data)) : refuse('port must be 2 bytes')),
  },
  addressHint('ipv4hint', 'IPv4', 4),
  { name: 'ech', pack: packBase64, write: (data) => Buffer.from(data, 'latin1').toString('base64') },
  addressHint('ipv6hint', 'IPv6', 16),
];

export function readService([first, second, ...rest]: readonly string[]): Rdata {
  const priority = numberField('priority', first);
  const target = nameField('target', second);
  if (priority.text === '0' && rest.length > 0) refuse('priority 0 makes an alias, which takes no parameters');
  const values = new Map<number, Bytes>();
  for (const field of rest) {
    const [key, data] = readParameter(field);
    if (values.has(key)) refuse(`${nameOf(key)} is given twice`);
    values.set(key, data);
  }
  const parameters = [...values].sort(([a], [b]) => a - b).map(([key, data]) => writeParameter(key, data));
  for (const key of mandatoryKeys(values.get(MANDATORY) ?? '')) {
    if (!values.has(key)) refuse(`mandatory lists ${nameOf(key)}, which is not given`);
  }
  if (values.has(NO_DEFAULT_ALPN) && !values.has(ALPN)) refuse('no-default-alpn needs alpn');
  return joinFields([priority, target, ...parameters]);
}

function readParameter(field: string): [key: number, data: Bytes] {
  const [given = '', ...rest] = field.split('=');
  const name = given.toLowerCase();
  const key = keyOf(name);
  const value = readString(rest.join('='));
  const parameter = PARAMETERS[key];
  return [key, value && parameter?.name === name ? parameter.pack(value) : value];
}

function writeParameter(key: number, data: Bytes): Rdata {
  const name = nameOf(key);
  const parameter = PARAMETERS[key];
  if (!data && parameter && key !== NO_DEFAULT_ALPN) refuse(`${name} needs a value`);
  const text = data ? `${name}=${(parameter?.write ?? writeString)(data)}` : name;
  return { text, data: packShort(key) + packShort(data.length) + data };
}

function keyOf(name: string): number {
  const known = PARAMETERS.findIndex((parameter) => parameter.name === name);
  const key = known >= 0 ? known : Number(/^key(0|[1-9]\d*)$/.exec(name)?.[1]);
  if (key <= MAX_KEY) return key;
  return refuse(`${quote(name)} is not one of ${PARAMETERS.map(({ name }) => name).join(', ')}, key0 to key${MAX_KEY}`);
}

function nameOf(key: number): string {
  return PARAMETERS[key]?.name ?? `key${key}`;
}

function unpackShort(data: Bytes): number {
  return (data.charCodeAt(0) << 8) | data.charCodeAt(1);
}

function piecesOf(name: string, data: Bytes, size: number): Bytes[] {
  if (data.length % size !== 0) refuse(`${name} must be a multiple of ${size} bytes`);
  return Array.from({ length: data.length / size }, (_, index) => data.slice(index * size, (index + 1) * size));
}

function packKeys(value: Bytes): Bytes {
  const keys = value.split(',').map((name) => keyOf(name.trim().toLowerCase()));
  keys.sort((a, b) => a - b);
  return keys.map(packShort).join('');
}

/** Section 8. */
function mandatoryKeys(data: Bytes): number[] {
  const keys = piecesOf('mandatory', data, 2).map(unpackShort);
  if (keys.includes(MANDATORY)) refuse('mandatory cannot list itself');
  if (keys.some((key, at) => key <= (keys[at - 1] ?? MANDATORY))) refuse('mandatory must list each key once, in order');
  return keys;
}

/** Appendix A.1: within the string, a backslash escapes a comma or a backslash once more. */
function packProtocols(value: Bytes): Bytes {
  const protocols = value.match(/(?:[^,\\]|\\[,\\])+/g) ?? [];
  if (protocols.join(',') !== value) refuse('alpn has an empty protocol or a stray backslash');
  return protocols
    .map((escaped) => {
      const protocol = escaped.replace(/\\(.)/g, '$1');
      if (protocol.length > MAX_PROTOCOL_SIZE) refuse(`a protocol in alpn is over ${MAX_PROTOCOL_SIZE} bytes`);
      return String.fromCharCode(protocol.length) + protocol;
    })
    .join('');
}

function writeProtocols(data: Bytes): string {
  const protocols: Bytes[] = [];
  for (let at = 0; at < data.length; at += 1 + data.charCodeAt(at)) {
    const protocol = data.slice(at + 1, at + 1 + data.charCodeAt(at));
    if (!protocol || protocol.length < data.charCodeAt(at)) refuse('alpn has a protocol that is empty or cut short');
    if (/^ | $/.test(protocol)) refuse('alpn has a space around a protocol');
    protocols.push(protocol.replace(/[,\\]/g, '\\$&'));
  }
  return writeString(protocols.join(','));
}

function packBase64(value: Bytes): Bytes {
  const bytes = Buffer.from(value, 'base64');
  const isWhole = bytes.toString('base64').replace(/=+$/, '') === value.replace(/={1,2}$/, '');
  return isWhole ? bytes.toString('latin1') : refuse('ech is not base64');
}

function addressHint(name: string, family: string, size: number): ServiceParameter {
  function packOne(text: string): Bytes {
    const data = packIp(canonicalIp(text.trim()) ?? refuse(`${quote(text)} in ${name} is not an ${family} address`));
    return data.length === size ? data : refuse(`${quote(text)} in ${name} is not an ${family} address`);
  }
  function writeOne(data: Bytes): string {
    const text = ipaddr.fromByteArray([...Buffer.from(data, 'latin1')]).toString();
    // Bytes can spell an IPv4-mapped address, which is refused as text.
    packOne(text);
    return text;
  }
  return {
    name,
    pack: (value) => value.split(',').map(packOne).join(''),
    write: (data) => piecesOf(name, data, size).map(writeOne).join(','),
  };
}
