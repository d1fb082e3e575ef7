import type { Coordinates } from '../../../model/steering.ts';

/** A point on a globe of radius 1. */
export type GlobePoint = { readonly x: number; readonly y: number; readonly z: number };

const EARTH_RADIUS_KM = 6371;
const RADIANS = Math.PI / 180;

export function pointAt({ latitude, longitude }: Coordinates): GlobePoint {
  const ring = Math.cos(latitude * RADIANS);
  return {
    x: ring * Math.cos(longitude * RADIANS),
    y: ring * Math.sin(longitude * RADIANS),
    z: Math.sin(latitude * RADIANS),
  };
}

/** For each site, the kilometres along a great circle to the closest of its points. Infinite when it has none. */
export function measure(from: GlobePoint, sites: readonly (readonly GlobePoint[])[], kilometres: Float64Array): void {
  let index = 0;
  for (const points of sites) {
    let cosine = -1;
    for (const { x, y, z } of points) cosine = Math.max(cosine, from.x * x + from.y * y + from.z * z);
    const distance = Math.acos(Math.min(1, cosine)) * EARTH_RADIUS_KM;
    kilometres[index++] = points.length > 0 ? distance : Number.POSITIVE_INFINITY;
  }
}
