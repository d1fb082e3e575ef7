export const HEADER_SIZE = 12;
/** RFC 1035 section 4.2.1: what every client takes over UDP. */
export const MIN_UDP_SIZE = 512;
/** The most that crosses any IPv6 path unfragmented. */
export const MAX_UDP_SIZE = 1232;
export const MAX_TCP_SIZE = 65_535;

export const TYPE = {
  A: 1,
  NS: 2,
  CNAME: 5,
  SOA: 6,
  PTR: 12,
  MX: 15,
  TXT: 16,
  AAAA: 28,
  SRV: 33,
  OPT: 41,
  DS: 43,
  RRSIG: 46,
  NSEC: 47,
  DNSKEY: 48,
  CDS: 59,
  CDNSKEY: 60,
  SVCB: 64,
  HTTPS: 65,
  IXFR: 251,
  AXFR: 252,
  MAILB: 253,
  MAILA: 254,
  ANY: 255,
  CAA: 257,
} as const;

export const CLASS = { IN: 1, ANY: 255 } as const;

export const RCODE = { NOERROR: 0, FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, NOTIMP: 4, REFUSED: 5, BADVERS: 16 } as const;
export type Rcode = (typeof RCODE)[keyof typeof RCODE];

/** Masks for the second 16 bits of the header. */
export const FLAG = { QR: 0x8000, OPCODE: 0x7800, AA: 0x0400, TC: 0x0200, RD: 0x0100, CD: 0x0010 } as const;

export const DNSSEC_OK = 0x8000;
/** RFC 9824 section 5.1. */
export const COMPACT_OK = 0x4000;
export const CLIENT_SUBNET_OPTION = 8;
/** The two bits that mark a compression pointer, in its first byte. */
export const POINTER = 0xc0;
