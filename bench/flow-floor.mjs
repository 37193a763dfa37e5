// Times a flow as bare DevTools calls on a browser's pipe. Playwright's own work on each new page
// would hide this floor.

import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';

import { bareInput } from './floor.mjs';

const { browser: executable, flags, url, scripts, steps } = JSON.parse(process.argv[2]);

const started = performance.now();
const browser = spawn(executable, flags, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
const heard = new EventEmitter();
let unread = '';
browser.stdio[4].setEncoding('utf8').on('data', (text) => {
  const messages = (unread + text).split('\0');
  unread = messages.pop();
  for (const message of messages.map((json) => JSON.parse(json)))
    heard.emit(message.id ?? message.method, message);
});

let calls = 0;
async function send(method, params, sessionId) {
  const id = (calls += 1);
  browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
  const [{ result, error }] = await once(heard, id);
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

for (let script = 0; script < scripts; script += 1) {
  const { browserContextId } = await send('Target.createBrowserContext');
  const { targetId } = await send('Target.createTarget', { url: 'about:blank', browserContextId });
  const { sessionId } = await send('Target.attachToTarget', { targetId, flatten: true });
  const call = (method, params) => send(method, params, sessionId);
  await call('Page.enable');
  await Promise.all([once(heard, 'Page.loadEventFired'), call('Page.navigate', { url })]);
  const { press, fill } = await bareInput(call);
  for (let step = 0; step < steps; step += 1) await (step % 2 ? press() : fill(step));
  await send('Target.disposeBrowserContext', { browserContextId });
}
await Promise.all([once(browser, 'exit'), send('Browser.close')]);
console.log(performance.now() - started);
