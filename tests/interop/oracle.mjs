// Prints the role and name of every control in Chromium's own accessibility tree, in a browser that
// is already running.

import { readFileSync } from 'node:fs';

import { chromium } from '@playwright/test';

const { port, roles } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const browser = await chromium.connectOverCDP(`http://127.0.0.1:${port}`);
const [context] = browser.contexts();
const session = await context.newCDPSession(context.pages()[0]);
const { nodes } = await session.send('Accessibility.getFullAXTree');
const byId = new Map(nodes.map((node) => [node.nodeId, node]));
// A native list's options and a summary's role are Chromium's own, with no ARIA counterpart on
// screen.
const inNativeList = (node) =>
  node && (node.role?.value === 'MenuListPopup' || inNativeList(byId.get(node.parentId)));
const roleOf = (node) => (node.role?.value === 'DisclosureTriangle' ? 'button' : node.role?.value);
const controls = nodes.filter(
  (node) => !node.ignored && roles.includes(roleOf(node)) && !inNativeList(node),
);
console.log(JSON.stringify(controls.map((node) => `${roleOf(node)} ${node.name?.value ?? ''}`)));
await browser.close();
