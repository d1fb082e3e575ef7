import type { Controller } from '../../local-playground/lab/controller.ts';
import { untilAnswered } from './sweep.ts';

/**
 * Freezes `lost`, and gives the time until its only peer answers every tenant with the address. That runs from the last
 * frame that the peer heard, as the timeout does: the freeze may come anywhere between two heartbeats.
 */
export async function timeLoss(lost: Controller, peer: Controller, tenants: readonly number[], address: string) {
  lost.pause();
  await untilAnswered(peer, tenants, address);
  const end = Date.now();
  const [{ lastHeardAt }] = (await peer.json('/api/v1/peers')).items;
  return end - Date.parse(lastHeardAt);
}
