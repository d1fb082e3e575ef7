// RFC 4035 section 3.1: turns the lookup's reply into a signed one. It signs whatever sets it finds there.
import type { SigningKey, SigningState, ZoneSigning } from '../../dnssec/signing.ts';
import { HEADER_SIZE, RCODE, type Rcode, TYPE } from '../../wire/constants.ts';
import { NameBuffer } from '../../wire/name-buffer.ts';
import { type Bytes, toWireName } from '../../wire/names.ts';
import type { Edns, Question } from '../../wire/query.ts';
import { ASKED, type ReplyWriter, type Section } from '../../wire/reply.ts';
import type { Counters } from '../counters.ts';
import type { ZoneLookup } from '../zone/lookup.ts';
import type { NameTable, ServedZone } from '../zone/table.ts';
import { CanonicalSet, uint16At } from './canonical.ts';
import { CLAIMS, NsecData } from './nsec.ts';
import { Signers } from './rrsig.ts';
import { type SignatureOptions, Signatures } from './signatures.ts';

type SignedZone = Omit<ZoneSigning, 'keySigners' | 'zoneSigners'> & {
  readonly served: ServedZone;
  readonly keySigners: Signers;
  readonly zoneSigners: Signers;
};

const isKeyType = (type: number) => type === TYPE.DNSKEY || type === TYPE.CDS || type === TYPE.CDNSKEY;
const FAILED = -1;

export class ReplySigner {
  /** The last reply lacked a signature, for which there was no budget. */
  refused = false;
  readonly #table: NameTable;
  readonly #lookup: ZoneLookup;
  readonly #reply: ReplyWriter;
  readonly #counters: Counters;
  readonly #signatures: Signatures;
  readonly #zones = new Map<ServedZone, SignedZone | 'unusable'>();
  readonly #set = new CanonicalSet();
  readonly #nsec = new NsecData();
  readonly #aliasQuestion = { name: new NameBuffer(), type: TYPE.CNAME, class: 0 };
  #signersMade = 0;

  constructor(table: NameTable, lookup: ZoneLookup, reply: ReplyWriter, counters: Counters, options: SignatureOptions) {
    this.#table = table;
    this.#lookup = lookup;
    this.#reply = reply;
    this.#counters = counters;
    this.#signatures = new Signatures(table, counters, options);
  }

  /** A zone that is not ours is ignored. If a key cannot be loaded it throws, and the zone is left `unusable`. */
  setSigning(zoneName: string, signing: SigningState): void {
    const name = toWireName(zoneName);
    const served = this.#table.zoneOf(new NameBuffer().load(name));
    if (served?.name !== name) return;
    const before = this.#zones.get(served);
    this.#zones.set(served, 'unusable');
    if (signing === 'unusable') return;
    // The same keys keep their number, and so their cached signatures.
    const load = (role: 'keySigners' | 'zoneSigners', keys: readonly SigningKey[]) =>
      typeof before === 'object' && before[role].are(keys)
        ? before[role]
        : new Signers(this.#signersMade++, name, keys);
    const { ttl, dnskeys, cds, cdnskeys } = signing;
    const keySigners = load('keySigners', signing.keySigners);
    const zoneSigners = load('zoneSigners', signing.zoneSigners);
    this.#zones.set(served, { served, ttl, dnskeys, cds, cdnskeys, keySigners, zoneSigners });
  }

  /** As the lookup's `answer`, for any zone. What cannot be signed whole is truncated over UDP, and SERVFAIL over TCP. */
  answer(question: Question, edns: Edns | undefined): Rcode {
    this.refused = false;
    const wantsProof = edns?.dnssecOk === true;
    const served = wantsProof || isKeyType(question.type) ? this.#table.zoneOf(question.name) : undefined;
    const zone = served && this.#zones.get(served);
    if (zone === undefined) return this.#lookup.answer(question);
    if (zone === 'unusable') return wantsProof ? RCODE.SERVFAIL : this.#lookup.answer(question);
    if (!wantsProof) return this.#find(question, zone);

    const reply = this.#reply;
    reply.compactOk = edns.compactOk;
    this.#lookup.forgetCounted();
    this.#signatures.begin(question.name.hashOf(0));
    const isAboutProof = question.type === TYPE.NSEC || question.type === TYPE.RRSIG;
    const rcode = isAboutProof ? this.#findAlias(question) : this.#find(question, zone);
    if (rcode !== RCODE.NOERROR && rcode !== RCODE.NXDOMAIN) return rcode;
    const exists = rcode === RCODE.NOERROR;
    const isWhole =
      !reply.isFull &&
      (isAboutProof ? this.#answerWithProof(zone, question.type, exists) : this.#sign(zone, question.type, exists));
    // RFC 9824 section 5.1: only a resolver that knows NXNAME can take NXDOMAIN with this proof.
    if (isWhole) return edns.compactOk && !isAboutProof ? rcode : RCODE.NOERROR;
    this.#lookup.takeBackCounted();
    reply.truncate();
    return reply.truncated ? RCODE.NOERROR : RCODE.SERVFAIL;
  }

  touch(nameHash: number): number {
    return this.#signatures.touch(nameHash);
  }

  /** Counts the refusal of the last reply, once it is final. */
  countRefusal(): void {
    this.#counters.signed(this.#signatures.budget, 'refused', 1);
  }

  #find(question: Question, zone: SignedZone): Rcode {
    const { name, type } = question;
    if (!isKeyType(type)) return this.#lookup.answer(question);
    const records = type === TYPE.DNSKEY ? zone.dnskeys : type === TYPE.CDS ? zone.cds : zone.cdnskeys;
    if (name.size === zone.served.name.length && records.length > 0) return this.#addKeys(zone, type, records);
    // The lookup knows no keys. If it followed an alias to the apex it would deny them, and resolvers would keep the proof.
    return this.#findAlias(question);
  }

  #addKeys(zone: SignedZone, type: number, records: readonly Bytes[]): Rcode {
    for (const data of records) this.#reply.add('answer', ASKED, type, zone.ttl, data);
    return RCODE.NOERROR;
  }

  /** Does not follow a CNAME, beside which NSEC and RRSIG stand (RFC 4035 section 2.5). */
  #findAlias({ name }: Question): Rcode {
    this.#aliasQuestion.name = name;
    return this.#lookup.answer(this.#aliasQuestion);
  }

  /** Every name has an NSEC. A query for RRSIG gets the signatures of that one set (RFC 8482 section 7). */
  #answerWithProof(zone: SignedZone, type: number, exists: boolean): boolean {
    const reply = this.#reply;
    const claims = !exists ? CLAIMS.missing : reply.answers > 0 ? CLAIMS.alias : undefined;
    const start = reply.recordsStart;
    reply.rewind(start, 0);
    if (!this.#addNsec('answer', zone, HEADER_SIZE, claims, 0)) return false;
    this.#set.read(reply.buffer, start, reply.size);
    if (type === TYPE.RRSIG) reply.rewind(start, 0);
    return this.#addSignatures('answer', zone, HEADER_SIZE);
  }

  /** The lookup's only record in the authority section is the SOA of a denial, which is for the last name of the chain. */
  #sign(zone: SignedZone, type: number, exists: boolean): boolean {
    const reply = this.#reply;
    const isDenial = reply.authorities > 0;
    const hasAnswers = reply.answers > 0;
    const end = isDenial ? this.#endOfAnswers() : reply.size;
    if (isDenial && hasAnswers) reply.rewind(end, reply.answers);
    let nameAt = HEADER_SIZE;
    for (let at = reply.recordsStart; at < end; nameAt = this.#set.dataAt) {
      at = this.#signSet('answer', zone, at, end);
      if (at === FAILED) return false;
    }
    if (!isDenial) return true;

    const soa = hasAnswers ? reply.size : end;
    if (hasAnswers && !reply.addPrepared('authority', zone.served.soa)) return false;
    if (this.#signSet('authority', zone, soa, reply.size) === FAILED) return false;
    const nsec = reply.size;
    if (!this.#addNsec('authority', zone, nameAt, exists ? undefined : CLAIMS.missing, type)) return false;
    return this.#signSet('authority', zone, nsec, reply.size) !== FAILED;
  }

  /** Before a denial there are only aliases, each a set of its own. */
  #endOfAnswers(): number {
    const reply = this.#reply;
    let at = reply.recordsStart;
    for (let left = reply.answers; left > 0; left--) at = this.#set.read(reply.buffer, at, reply.size);
    return at;
  }

  /** Without `claims`, those of a name that exists. */
  #addNsec(
    section: Section,
    { served }: SignedZone,
    ownerAt: number,
    claims: readonly number[] | undefined,
    except: number,
  ): boolean {
    const nsec = this.#nsec;
    const isApex = nsec.setOwner(this.#reply.buffer, ownerAt, served.name.length);
    nsec.claim(claims ?? (isApex ? CLAIMS.apex : CLAIMS.name), except);
    return this.#reply.addBeside(section, ownerAt, TYPE.NSEC, served.soa.ttl, nsec.bytes, nsec.start, nsec.end);
  }

  /** Gives where the set ends. */
  #signSet(section: Section, zone: SignedZone, start: number, limit: number): number {
    const end = this.#set.read(this.#reply.buffer, start, limit);
    return end >= 0 && this.#addSignatures(section, zone, start) ? end : FAILED;
  }

  /** Of the set that was read last. */
  #addSignatures(section: Section, zone: SignedZone, ownerAt: number): boolean {
    const set = this.#set;
    const reply = this.#reply;
    const signers = isKeyType(set.type) ? zone.keySigners : zone.zoneSigners;
    const entry = this.#signatures.entryFor(set, signers, reply.transport);
    if (entry < 0) {
      this.refused = true;
      return false;
    }
    const { cache } = this.#signatures;
    for (let at = cache.startOf(entry), end = cache.endOf(entry); at < end; ) {
      const next = at + 2 + uint16At(cache.bytes, at);
      if (!reply.addBeside(section, ownerAt, TYPE.RRSIG, set.ttl, cache.bytes, at + 2, next)) return false;
      at = next;
    }
    return true;
  }
}
