import { expect, it } from 'vitest';
import { locations } from '../../../src/runtime/settings/values.ts';

it.each([
  'eu=50.11/8.68,us=38.9/-77.4',
  'EU = 50.11 / 8.68 ;\r\n us=+38.9/−77.4,',
  'eu=50.11, 8.68, us=38.9, -77.4',
  'eu=50.11° N, 8.68° E us=38.9N/77.4w',
])('reads the locations %j', (text) => {
  expect(Object.fromEntries(locations(text))).toEqual({
    eu: { latitude: 50.11, longitude: 8.68 },
    us: { latitude: 38.9, longitude: -77.4 },
  });
});

it.each([
  ['50.11/8.68', 'is not tag=latitude/longitude'],
  ['jp=139.7/35.7', '"139.7/35.7" is not a latitude from -90 to 90'],
  ['eu=50,11/8,68', 'such as 38.9/-77.4'],
  ['us=38.9/-77.4W', 'is not a latitude'],
  ['eu=50.11', 'is not a latitude'],
  ['eu=50/8,EU=51/8', '"eu" has two locations'],
  ['e_u=50/8', 'is not a tag'],
])('refuses the locations %j', (text, message) => {
  expect(() => locations(text)).toThrow(message);
});
