// One task on the demo through each MCP server: sign in, add a loaf, open the cart and read the
// total. Each is driven as a frugal agent would drive it: it takes a snapshot only when its last
// reply lacks the ref that it needs.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

import * as agentDevice from '../tests/interop/agent-device.mjs';

const require = createRequire(new URL('../tests/interop/', import.meta.url));
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { ListToolsResultSchema } = require('@modelcontextprotocol/sdk/types.js');
const { tapdeck, browser, dir } = JSON.parse(process.argv[2]);

const demo = spawn(tapdeck, ['demo', '--serve']);
const url = String((await once(demo.stdout, 'data'))[0]).trim();
const agentDeviceEnvironment = agentDevice.environment(dir, browser);
const playwrightMcp = fileURLToPath(
  new URL('../tests/interop/node_modules/.bin/playwright-mcp', import.meta.url),
);
const byLabel = (label, role) => ({ kind: 'selector', selector: `role=${role} label="${label}"` });

const SERVERS = {
  tapdeck: {
    start: {
      command: tapdeck,
      args: ['mcp'],
      env: { ...process.env, TAPDECK_SECRET_PASSWORD: 'open-sesame' },
    },
    open: ['open', { app: url }],
    snapshot: ['snapshot', {}],
    fill: (ref, text, label) => [
      'fill',
      { target: `@${ref}`, text: label === 'Password' ? '{{secret:PASSWORD}}' : text },
    ],
    press: (ref) => ['press', { target: `@${ref}` }],
    close: ['close', {}],
  },
  'agent-device': {
    start: { command: agentDevice.program, args: ['mcp'], env: agentDeviceEnvironment },
    open: ['open', { app: url, platform: 'web' }],
    snapshot: ['snapshot', {}],
    // Its refs end with every action, so selectors save it snapshots wherever they are unambiguous.
    fill: (_, text, label) => ['fill', { target: byLabel(label, 'textbox'), text }],
    press: (ref, label, role) => [
      'click',
      { target: label === 'Add' ? { kind: 'ref', ref: `@${ref}` } : byLabel(label, role) },
    ],
    close: ['close', {}],
  },
  Playwright: {
    start: {
      command: playwrightMcp,
      args: [
        '--headless',
        '--isolated',
        '--executable-path',
        browser,
        ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
      ],
      env: process.env,
    },
    open: ['browser_navigate', { url }],
    snapshot: ['browser_snapshot', {}],
    fill: (ref, text) => ['browser_type', { target: ref, text }],
    // The demo draws the link anew, and a selector saves a snapshot.
    press: (ref, label, role) => [
      'browser_click',
      { target: role === 'link' ? `role=link[name="${label}"]` : ref },
    ],
    close: ['browser_close', {}],
  },
};

async function measure(name, server) {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport({ ...server.start, cwd: dir, stderr: 'ignore' }));
  // `listTools` would have replies checked against their schemas, which agent-device's do not all
  // meet.
  const row = {
    name,
    list: JSON.stringify(await client.request({ method: 'tools/list' }, ListToolsResultSchema))
      .length,
    calls: 0,
    bytes: 0,
  };
  const replies = [];
  const call = async ([tool, input]) => {
    const reply = await client.callTool({ name: tool, arguments: input });
    const text = reply.content.map((part) => part.text).join('\n');
    if (reply.isError) throw new Error(`${name} ${tool}: ${text}`);
    // Playwright's server puts its snapshot in a file, which an agent then has to read.
    const file = /\[Snapshot\]\((.+)\)/.exec(text);
    const deferred = file && (() => readFileSync(`${dir}/${file[1]}`, 'utf8'));
    row.calls += 1;
    row.bytes += Buffer.byteLength(JSON.stringify(input) + text);
    replies.unshift({ text, deferred });
  };
  const line = async (pattern) => {
    const seen = () =>
      replies.flatMap((reply) => reply.text.split('\n')).find((text) => pattern.test(text));
    if (!seen() && replies[0].deferred) {
      const text = replies[0].deferred();
      Object.assign(row, { calls: row.calls + 1, bytes: row.bytes + Buffer.byteLength(text) });
      replies.unshift({ text });
    }
    for (let tries = 0; !seen() && tries < 3; tries += 1) await call(server.snapshot);
    if (!seen()) throw new Error(`${name} never showed ${pattern}: ${replies[0].text}`);
    return seen();
  };
  const ref = async (role, label) =>
    /\be\d+\b/.exec(await line(new RegExp(`(?:${role}).{1,3}"${label}`)))[0];
  const started = performance.now();
  await call(server.open);
  await call(server.fill(await ref('textbox|text-field', 'Email'), 'ada@example.com', 'Email'));
  await call(server.fill(await ref('textbox|text-field', 'Password'), 'open-sesame', 'Password'));
  await call(server.press(await ref('button', 'Sign in'), 'Sign in', 'button'));
  await call(server.press(await ref('button', 'Add'), 'Add', 'button'));
  await call(server.press(await ref('link', 'Cart'), 'Cart (1)', 'link'));
  await line(/Total \$2\.50/);
  const result = { ...row, ms: Math.round(performance.now() - started) };
  await call(server.close);
  await client.close();
  return result;
}

try {
  const rows = [];
  for (const [name, server] of Object.entries(SERVERS)) rows.push(await measure(name, server));
  console.log(JSON.stringify(rows));
} finally {
  demo.kill();
  execFileSync(agentDevice.program, ['daemon', 'stop'], { env: agentDeviceEnvironment });
}
