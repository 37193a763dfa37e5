// Runs the demo in tmux and photographs it for the README. Usage: readme-pictures.mjs TAPDECK
// FOLDER

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { photograph } from './terminal-picture.mjs';

const [tapdeck, folder] = process.argv.slice(2).map((path) => resolve(path));
const home = mkdtempSync(join(tmpdir(), 'pictures-'));
const env = {
  ...process.env,
  TAPDECK_STATE_DIR: home,
  TAPDECK_CONFIG_DIR: home,
  COLORTERM: 'truecolor',
};
const server = ['-u', '-S', join(home, 'tmux'), '-f', '/dev/null'];
/** A person's pace, which spreads the steps along the time axis. */
const PAUSE_MS = 2200;

/** @param {string[]} words */
const tmux = (...words) => execFileSync('tmux', [...server, ...words], { env, encoding: 'utf8' });

/**
 * @param {string} keys
 * @param {string} shown What the console shows once they have had their effect.
 */
async function type(keys, shown) {
  tmux('send-keys', '-l', keys);
  for (let tries = 0; !tmux('capture-pane', '-p').includes(shown); tries += 1) {
    if (tries === 200) throw new Error(`The console never showed ${shown}.`);
    await sleep(100);
  }
  await sleep(PAUSE_MS);
}

try {
  tmux('new-session', '-d', '-x', '150', '-y', '44', tapdeck, 'demo');
  await type('', 'Sign in');
  await type('iada@example.com\r', 'id=email');
  await type('jiopen-sesame\r', 'PASSWORD');
  await type('j\r', 'Hello, ada');
  await type('/sort\r\r', 'id=sort');
  await type('/add bagel\r\r', 'within=Bagel');
  await type('g/add rye\r\r', 'within=Rye');
  photograph({ tapdeck, tmux: server, out: join(folder, 'console.png') });
} finally {
  tmux('kill-server');
  execFileSync(tapdeck, ['daemon', 'stop'], { env });
  rmSync(home, { recursive: true });
}
