// Times Playwright in its own process, or with `bare` the floor. Takes and gives JSON; see
// commands.rs.

import { createRequire } from 'node:module';

import { bareOperations } from './floor.mjs';

const { chromium } = createRequire(new URL('../tests/interop/', import.meta.url))(
  '@playwright/test',
);
const {
  browser: executablePath,
  url,
  operations,
  rounds,
  bare,
  scripts,
  steps,
} = JSON.parse(process.argv[2]);

const button = (page, name) => page.getByRole('button', { name, exact: true });
const snapshot = (page) => page.locator('body').ariaSnapshot();
const press = (page) => button(page, 'Count').click();
const fill = (page, text) =>
  page.getByRole('textbox', { name: 'Name', exact: true }).fill(`text${text}`);

const OPERATIONS = {
  'snapshot after a change': snapshot,
  press,
  fill,
  'open and snapshot': (page) => page.goto(url).then(() => snapshot(page)),
  hover: (page, round) => button(page, `Add ${1 + (round % 2)}`).hover(),
  select: (page, round) =>
    page.getByRole('combobox', { name: 'Size' }).selectOption(round % 2 ? 'Small' : 'Large'),
  type: (page) => page.keyboard.type('abc'),
  key: (page) => page.keyboard.press('Backspace'),
  scroll: (page) => page.mouse.wheel(0, 100),
  'get text': (page) => page.getByRole('heading', { name: 'Bench' }).textContent(),
  'is visible': (page) => button(page, 'Count').isVisible(),
  'wait text': (page) => page.getByText('Item 150').waitFor(),
  screenshot: (page) => page.screenshot({ path: 'shot.png' }),
};

async function time(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

async function flows() {
  const browser = await chromium.launch({ executablePath });
  for (let script = 0; script < scripts; script += 1) {
    const page = await browser.newPage();
    await page.goto(url);
    for (let step = 0; step < steps; step += 1) await (step % 2 ? press(page) : fill(page, step));
    await page.close();
  }
  await browser.close();
}

async function medians() {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage();
  const chosen = bare ? await bareOperations(page, url) : OPERATIONS;
  const results = [];
  for (const name of operations) {
    await page.goto(url);
    await fill(page, 'x'.repeat(rounds));
    const times = [];
    for (let round = 0; round < (name.startsWith('open') ? 7 : rounds); round += 1) {
      if (name.startsWith('snapshot')) await press(page);
      times.push(await time(() => chosen[name](page, round)));
    }
    results.push(times.toSorted((a, b) => a - b)[times.length >> 1]);
  }
  await browser.close();
  return results;
}

console.log(JSON.stringify(operations ? await medians() : await time(flows)));
