// An agent on the official MCP client: it asks the person to sign in to the demo, then buys a loaf.

import { readFileSync } from 'node:fs';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const { tapdeck } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const client = new Client({ name: 'shopper', version: '1' });
await client.connect(
  new StdioClientTransport({ command: tapdeck, args: ['mcp'], env: process.env }),
);

const heard = [];
async function call(name, input) {
  const reply = await client.callTool({ name, arguments: input });
  heard.push(reply.content[0].text);
  if (reply.isError) throw new Error(heard.join('\n'));
}
const ref = (pattern) =>
  /@e\d+/.exec(
    heard
      .join('\n')
      .split('\n')
      .findLast((line) => pattern.test(line)),
  )[0];

await client.listTools();
await call('ask', { text: 'please sign in' });
await call('wait', { action: 'handback' });
await call('snapshot', { interactive: true });
await call('press', { target: ref(/"Add" in "Brioche"/) });
await call('press', { target: ref(/link "Cart \(1\)"/) });
await call('press', { target: ref(/button "Checkout"/) });
await call('fill', { target: ref(/textbox "Card"/), text: '4242' });
await call('press', { target: ref(/button "Pay"/) });
await call('wait', { text: 'Thank you' });
await call('network', { include: 'all' });
await client.close();
console.log(JSON.stringify(heard.join('\n')));
