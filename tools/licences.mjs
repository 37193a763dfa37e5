// Prints the licences of the crates that are linked into the binary, and fails if one is not
// permissive.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import satisfies from 'spdx-satisfies';

const ALLOWED = [
  'MIT',
  'MIT-0',
  'Apache-2.0',
  'BSD-2-Clause',
  'BSD-3-Clause',
  '0BSD',
  'ISC',
  'Zlib',
  'BSL-1.0',
  'Unicode-3.0',
  'CC0-1.0',
];
const TARGETS = ['x86_64-unknown-linux-gnu', 'aarch64-apple-darwin'];

/** @param {string[]} words */
const cargo = (words) =>
  execFileSync('cargo', [...words, '--locked'], { encoding: 'utf8', maxBuffer: 1 << 28 });
/** @param {string} flag */
const forTargets = (flag) => TARGETS.flatMap((target) => [flag, target]);

const tree = cargo([
  'tree',
  '-p',
  'tapdeck',
  '-e',
  'normal,no-proc-macro',
  '--prefix',
  'none',
  ...forTargets('--target'),
]);
const linked = new Set(tree.split('\n').map((line) => line.split(' ').slice(0, 2).join(' ')));
/**
 * @type {{name: string, version: string, license: string | null, source: string | null,
 *   manifest_path: string}[]}
 */
const packages = JSON.parse(
  cargo(['metadata', '--format-version', '1', ...forTargets('--filter-platform')]),
).packages;

/** @type {Map<string, string[]>} The crates that share each text. */
const users = new Map();
for (const crate of packages.filter(
  ({ name, version, source }) => source && linked.has(`${name} v${version}`),
)) {
  const licence = (crate.license ?? 'NOASSERTION').replaceAll(/ ?\/ ?/g, ' OR ');
  if (!crate.license || !satisfies(licence, ALLOWED)) {
    console.error(
      `${crate.name} is under ${licence}, which a static binary under MIT cannot carry unnoticed.`,
    );
    process.exitCode = 1;
  }
  const folder = dirname(crate.manifest_path);
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (file) => file.isFile() && /^(?:licen[cs]e|copying|notice)/i.test(file.name),
  );
  const texts = files.map((file) => readFileSync(join(folder, file.name), 'utf8').trim());
  for (const text of texts.length > 0 ? texts : [`Under ${licence}.`])
    users.set(text, [...(users.get(text) ?? []), `${crate.name} ${crate.version}`]);
}
for (const [text, crates] of users)
  console.log(`${'='.repeat(80)}\n${crates.join(', ')}\n\n${text}\n`);
