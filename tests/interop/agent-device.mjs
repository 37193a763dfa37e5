// Sets agent-device up for the web without its installer, which would download a browser.

import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const modules = fileURLToPath(new URL('node_modules', import.meta.url));
const PINNED_AGENT_BROWSER = '0.39.0';

export const program = join(modules, '.bin/agent-device');

/** The environment in which it keeps everything inside `dir`. */
export function environment(dir, browser) {
  const tool = join(dir, 'ad/tools/agent-browser', PINNED_AGENT_BROWSER);
  mkdirSync(join(tool, 'package'), { recursive: true });
  symlinkSync(modules, join(tool, 'package/node_modules'));
  writeFileSync(
    join(tool, 'manifest.json'),
    JSON.stringify({ package: 'agent-browser', version: PINNED_AGENT_BROWSER }),
  );
  const flags = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--no-first-run',
    '--disable-quic',
  ];
  return {
    ...process.env,
    HOME: dir,
    AGENT_DEVICE_STATE_DIR: join(dir, 'ad'),
    AGENT_DEVICE_NO_UPDATE_NOTIFIER: '1',
    AGENT_BROWSER_EXECUTABLE_PATH: browser,
    AGENT_BROWSER_ARGS: [...flags, ...(process.getuid() === 0 ? ['--no-sandbox'] : [])].join(),
  };
}
