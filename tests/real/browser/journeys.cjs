// node journeys.cjs JOURNEY LINK. Any dialog, or any error in the browser's console, fails it.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { chromium } = require('playwright-core');

const click = (page, name, role = 'button') => page.getByRole(role, { name, exact: true }).first().click();
const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();
const field = (page, name) => page.getByLabel(name, { exact: true });

async function openTool(page, words) {
  await click(page, 'Tools', 'link');
  await page.waitForLoadState();
  await page.keyboard.press('/');
  await page.keyboard.type(words);
  await page.keyboard.press('Enter');
  await see(page, 'Try it');
  await page.waitForLoadState();
}

const journeys = {
  async everything(page) {
    await openTool(page, 'sum two');
    await field(page, 'a').fill('two');
    await see(page, '$.a: the value is not of type "number"');
    await field(page, 'a').fill('2');
    await field(page, 'b').fill('40');
    await click(page, 'Call');
    await see(page, 'is 42');
    await click(page, 'Copy as a test');
    await see(page, 'Copied');
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /Call tool "get-sum" with:\n {4}a: 2/);
    await click(page, 'Save to baseline');
    await see(page, 'Saved as ex-001');

    await openTool(page, 'get-tiny-image');
    await click(page, 'Call');
    await page.waitForFunction(() => document.querySelector('#reply img')?.naturalWidth > 0);

    await openTool(page, 'toggle-simulated-logging');
    await click(page, 'Call');
    await see(page, 'This tool may change data');
    await click(page, 'Call it anyway');
    await see(page, 'Started simulated');

    await openTool(page, 'args-prompt');
    await click(page, 'JSON');
    await field(page, 'Arguments as JSON').fill('{"city": "Oslo"}');
    await click(page, 'Get');
    await see(page, 'weather in Oslo');
  },

  async sample(page) {
    await openTool(page, 'search');
    await field(page, 'q').fill('acme');
    await field(page, 'limit').fill('5');
    await page.keyboard.press('Control+Enter');
    await see(page, 'Acme Anvils');
    await click(page, 'Save to baseline');
    await see(page, 'Saved as ex-001');

    fs.writeFileSync('flags', '--modified');
    await click(page, 'Overview', 'link');
    await page.waitForLoadState();
    fs.writeFileSync('hold', '');
    await click(page, 'Check now');
    await see(page, 'Comparing the contract…');
    fs.rmSync('hold');
    await see(page, 'The call now fails');
    await click(page, 'Overview', 'link');
    await see(page, 'broken');

    await click(page, 'Diff', 'link');
    await see(page, '{"q":"acme","limit":1}');
    await page.waitForLoadState();
    while (await page.locator('.verdict.bad').count()) {
      await page.getByText('Accept…').first().click();
      await page.getByLabel('Why is this all right?').first().fill('Announced in 2.0');
      await Promise.all([page.waitForEvent('load'), click(page, 'Accept')]);
    }
    await see(page, 'Nothing broke');
  },

  async nested(page) {
    await openTool(page, 'nested');
    await click(page, 'Add an item to shapes');
    await click(page, 'Add an item to shapes');
    await click(page, 'Remove this item');
    await field(page, 'Form of Item of shapes').selectOption('kind = "square"');
    await field(page, 'side').fill('12345678901234567890');
    await page.locator('#fields summary', { hasText: 'options' }).click();
    await field(page, 'order').selectOption({ index: 2 });
    await field(page, 'exact').selectOption('false');
    await field(page, 'Form of mode').selectOption('kind = "none"');
    await field(page, 'any').fill('1, "a": 2');
    await click(page, 'Call');
    await page.locator('#reply').getByText('<script>alert(1)</script>').first().waitFor();
    assert.equal(await page.locator('main script, main img').count(), 0);

    await openTool(page, 'onerror may write');
    assert.match(await page.locator('h1').textContent(), /<script>/);
    assert.equal(await page.locator('main script, main img').count(), 0);
  },
};

async function main([journey, link]) {
  const installed = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'chromium'));
  const browser = await chromium.launch({ executablePath: installed.find((file) => fs.existsSync(file)) });
  try {
    const page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
    const faults = [];
    page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => faults.push(dialog.message()));
    page.on('request', (request) => assert.ok([new URL(link).origin, 'null'].includes(new URL(request.url()).origin)));
    await page.goto(link);
    await journeys[journey](page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
