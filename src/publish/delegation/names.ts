import { sortedUnique } from '../../model/collections.ts';
import { isGeoTag, nameServerName, type Zone } from '../../model/names.ts';
import type { Settings } from '../../runtime/settings/settings.ts';

type Naming = Pick<Settings, 'tag' | 'peerTags' | 'witnessTags'> & {
  readonly delegation: Pick<Settings['delegation'], 'gluePrefix'>;
};

export function ownNameServer({ tag, delegation }: Naming, zone: Zone): string {
  return nameServerName(delegation.gluePrefix, tag, zone);
}

/** Ours and every configured peer's, sorted. */
export function configuredNameServers({ tag, peerTags, delegation }: Naming, zone: Zone): string[] {
  return sortedUnique([tag, ...peerTags].map((each) => nameServerName(delegation.gluePrefix, each, zone)));
}

/** The names that the witnesses would have. They answer no query, so such an NS record is lame. */
export function witnessNames({ witnessTags = [], delegation }: Naming, zone: Zone): string[] {
  return witnessTags.map((tag) => nameServerName(delegation.gluePrefix, tag, zone));
}

/** The tags of the other clusters among these name servers, sorted. A witness's name, or one of any other form, is nobody's. */
export function peerTagsIn(names: readonly string[], { tag, witnessTags, delegation }: Naming, zone: Zone): string[] {
  const prefix = delegation.gluePrefix;
  const suffix = nameServerName('', '', zone);
  const tags = names
    .filter((name) => name.startsWith(prefix) && name.endsWith(suffix))
    .map((name) => name.slice(prefix.length, -suffix.length));
  return sortedUnique(tags.filter((each) => isGeoTag(each) && each !== tag && !witnessTags?.includes(each)));
}
