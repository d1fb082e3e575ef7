import type { Browser, Locator, Page } from 'playwright-core';

/** A person at the status page, who finds its parts by their roles and their words. */
export class Reader {
  readonly page: Page;
  readonly body: Locator;
  readonly banner: Locator;
  readonly dialog: Locator;
  /** Script errors, breaches of the content security policy, and requests outside the page's own address. */
  readonly complaints: string[] = [];

  private constructor(page: Page) {
    this.page = page;
    this.body = page.locator('body');
    this.banner = page.getByRole('banner').first();
    this.dialog = page.getByRole('dialog');
  }

  static async open(browser: Browser, url: string): Promise<Reader> {
    const reader = new Reader(await browser.newPage());
    const { page, complaints } = reader;
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (line) => line.text().startsWith('Failed to load resource') || complaints.push(line.text()));
    page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
    await page.goto(url);
    return reader;
  }

  /** What is visible of a part, on one line. */
  static async text(part: Locator): Promise<string> {
    return (await part.allInnerTexts()).join(' ').replace(/\s+/g, ' ');
  }

  region(name: string): Locator {
    return this.page.getByRole('region', { name });
  }

  row(host: string): Locator {
    return this.page.getByRole('row').filter({ hasText: host });
  }

  explain(host: string): Promise<void> {
    return this.row(host).getByRole('link').first().click();
  }
}
