// Replays a script with the real agent-device.

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

import { environment, program } from './agent-device.mjs';

const { script, browser } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const options = { env: environment(process.cwd(), browser), encoding: 'utf8' };
const { stdout } = spawnSync(
  program,
  [
    'replay',
    script,
    '--platform',
    'web',
    '--session',
    'web',
    '-e',
    'PASSWORD=open-sesame',
    '--json',
  ],
  options,
);
spawnSync(program, ['close', '--session', 'web'], options);
spawnSync(program, ['daemon', 'stop'], options);
console.log(stdout);
