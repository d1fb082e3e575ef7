import { type Browser, chromium, type Locator } from 'playwright-core';
import { program } from '../../../local-playground/lab/programs.ts';

/**
 * Each new window would load the address bar's own pages, which costs more than a test does. The flag replaces
 * Playwright's, so the second line repeats those of its features that matter here.
 */
const DISABLED_FEATURES = [
  ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup', 'InitialWebUI', 'SpareRendererForSitePerProcess'],
  ...['PaintHolding', 'MediaRouter', 'OptimizationHints', 'NetworkTimeServiceQuerying', 'AimEnabled', 'LensOverlay'],
];

/** Headless Chromium that can reach loopback and nothing else: it resolves no name and fetches nothing of its own. */
export function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: program('chromium'),
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-gpu',
      `--disable-features=${DISABLED_FEATURES.join()}`,
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}

/** Whether all of it is in the window, and nothing covers its middle. */
export function isInSight(part: Locator): Promise<boolean> {
  return part.evaluate((node) => {
    const { left, top, right, bottom } = node.getBoundingClientRect();
    const inside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    return inside && node.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });
}

/** Whether its content is wider than it is. */
export function overflows(part: Locator): Promise<boolean> {
  return part.evaluate((node) => node.scrollWidth > node.clientWidth);
}
