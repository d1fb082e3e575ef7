import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Controller } from '../../local-playground/lab/controller.ts';
import { dig } from '../../local-playground/lab/dns.ts';
import type { Fleet } from '../../local-playground/lab/fleet.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { optionsFor, type Site } from '../../local-playground/lab/site.ts';
import { gslbLite } from '../support/command.ts';
import { eventually, hostOf } from './fleet-checks.ts';

export const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu,us', 'dns-ttl-seconds': '1' };
export const MANUAL = { ...FAILOVER, failback: 'manual' };

const PAUSE_MS = 20;

export async function deploy(sites: readonly Site[], hosts: Record<string, Record<string, string>>, namespace?) {
  for (const { objects, address } of sites)
    for (const [name, annotations] of Object.entries(hosts))
      await objects.apply(...application({ name, namespace, annotations, addresses: [address] }));
}

/** The clusters that one reply names, such as `eu`. Else `empty`, the error code or `silence`. */
export async function reply(fleet: Fleet, tag: string, name: string, timeoutMs = 1000): Promise<string> {
  const got = await dig(fleet.controller(tag).ports.dns, hostOf(name), { timeoutMs }).catch(() => undefined);
  if (got?.rcode !== 'NOERROR') return got?.rcode ?? 'silence';
  const tags = got.addresses.map((address) => fleet.sites.find((site) => site.address === address)?.tag ?? address);
  return tags.sort().join() || 'empty';
}

/** Waits until each name server, by its tag, gives that reply. */
export function expectReplies(fleet: Fleet, name: string, expected: Record<string, string>) {
  const ask = async (tag) => [tag, await reply(fleet, tag, name)];
  const read = async () => ({ [name]: Object.fromEntries(await Promise.all(Object.keys(expected).map(ask))) });
  return eventually(read, { [name]: expected });
}

export async function expectLinked(controllers: readonly Controller[]) {
  for (const controller of controllers) {
    const peers = async () => (await controller.json('/api/v1/peers')).items;
    await eventually(async () => [...new Set((await peers()).map(({ transport }) => transport))], ['link']);
  }
}

export async function failback(fleet: Fleet, tag: string, ...args: string[]) {
  const site = fleet.sites.find((each) => each.tag === tag);
  const { code, stdout, stderr } = await gslbLite(['failback', ...args, ...optionsFor(site, fleet.controller(tag))]);
  expect(code, stdout + stderr).toBe(0);
}

/** Starts a sample every few milliseconds, without waiting for the last, so that a starting server is asked at once. */
async function sampleDuring<T>(sample: () => Promise<T>, action: () => Promise<unknown>): Promise<T[]> {
  const samples: Promise<T>[] = [];
  const done = new AbortController();
  const acting = action().finally(() => done.abort());
  acting.catch(() => {});
  for (; !done.signal.aborted; await setTimeout(PAUSE_MS)) samples.push(sample());
  await acting;
  return Promise.all([...samples, sample()]);
}

/** Every reply of eu's and us's name servers while `action` runs, with the time at which it came. */
export async function repliesDuring(fleet: Fleet, name: string, action: () => Promise<unknown>) {
  const ask = async (server) => ({ server, reply: await reply(fleet, server, name), at: performance.now() });
  const running = () => ['eu', 'us'].filter((tag) => fleet.controller(tag).running);
  return (await sampleDuring(() => Promise.all(running().map(ask)), action)).flat();
}

/** Fails if a name server names the cluster even once while `action` runs, or if either was never heard. */
export async function expectNeverNamed(fleet: Fleet, name: string, tag: string, action: () => Promise<unknown>) {
  const replies = (await repliesDuring(fleet, name, action)).filter(({ reply }) => reply !== 'silence');
  const naming = replies.filter(({ reply }) => reply.split(',').includes(tag));
  expect([...new Set(naming.map(({ server }) => server))], `name servers that named ${tag} for ${name}`).toEqual([]);
  expect(new Set(replies.map(({ server }) => server))).toEqual(new Set(['eu', 'us']));
}

type Question = readonly [server: string, name: string];

/**
 * The moments at which two questions had different clusters for an answer. One question is asked both before and after
 * the other, and must get the same answer twice: a handover between two queries changes it, and so is no split.
 */
export async function splitsDuring(fleet: Fleet, pair: readonly [Question, Question], action: () => Promise<unknown>) {
  let turn = 0;
  const isCluster = (answer) => fleet.sites.some(({ tag }) => answer.split(',').includes(tag));
  async function sample() {
    const [outer, inner] = turn++ % 2 === 0 ? pair : pair.toReversed();
    const [before, between, after] = [
      await reply(fleet, ...outer),
      await reply(fleet, ...inner),
      await reply(fleet, ...outer),
    ];
    const compared = before === after && isCluster(before) && isCluster(between);
    const split = compared && before !== between;
    return { compared, split: split ? [`${outer.join(' ')}: ${before}`, `${inner.join(' ')}: ${between}`] : undefined };
  }
  const samples = await sampleDuring(sample, action);
  expect(samples.filter(({ compared }) => compared).length, 'samples with two answers').toBeGreaterThan(0);
  return [...new Set(samples.flatMap(({ split }) => split?.sort().join(', ') ?? []))];
}
