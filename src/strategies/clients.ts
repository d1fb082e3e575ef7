// The clients that a geo-map rule can name, and their one spelling.
import ipaddr from 'ipaddr.js';
import { canonicalIp } from '../model/addresses.ts';

export const CONTINENTS = ['AF', 'AN', 'AS', 'EU', 'NA', 'OC', 'SA'];

/** ISO 3166-1, and XK, which GeoIP databases give for Kosovo. */
const COUNTRIES = `
  AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV BW BY BZ CA
  CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH ER ES ET FI FJ FK FM FO FR GA
  GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP
  KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS
  MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS
  RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW
  TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS XK YE YT ZA ZM ZW`;

const PLACE = /^(?:continent:[A-Z]{2}|country:[A-Z]{2}|subdivision:[A-Z]{2}-[A-Z0-9]{1,3})$/;
const NETWORK = /^([\da-f:.]{2,45})(?:\/(\d{1,3}))?$/i;

export function isCountry(code: string): boolean {
  return /^[A-Z]{2}$/.test(code) && COUNTRIES.includes(code);
}

/** By its shape alone, since a later release may know more countries. */
export function isPlace(client: string): boolean {
  return PLACE.test(client);
}

/** The network that holds `address/length`. An address alone is a network of one. */
export function readNetwork(text: string): { network: string; hasHostBits: boolean } | undefined {
  const [, typed = '', digits] = NETWORK.exec(text) ?? [];
  const ip = canonicalIp(typed);
  // An IPv4-mapped address comes back as IPv4, which its prefix length does not fit.
  if (!ip || ip.includes(':') !== typed.includes(':')) return undefined;
  const [family, bits] = ip.includes(':') ? [ipaddr.IPv6, 128] : [ipaddr.IPv4, 32];
  const length = Number(digits ?? bits);
  if (length > bits) return undefined;
  const first = family.networkAddressFromCIDR(`${ip}/${length}`).toString();
  return { network: `${first}/${length}`, hasHostBits: first !== ip };
}
