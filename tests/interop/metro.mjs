// The real React Native debugger proxy, with stand-in apps behind it. An app is a JavaScript
// context that runs real React, and the answers to CDP are ours. It prints what the apps are asked.

import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { createContext, runInContext } from 'node:vm';
import { buildSync } from 'esbuild';
import { WebSocket } from 'ws';

const { createDevMiddleware } = createRequire(import.meta.url)('@react-native/dev-middleware');
const apps = JSON.parse(process.argv[2]);

const server = createServer();
await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
const base = `http://127.0.0.1:${server.address().port}`;
const { middleware, websocketEndpoints } = createDevMiddleware({
  serverBaseUrl: base,
  unstable_toolLauncher: {},
});
server.on('request', async (request, response) => {
  if (request.url !== '/symbolicate')
    return middleware(request, response, () => response.writeHead(404).end());
  const { stack } = JSON.parse(Buffer.concat(await request.toArray()).toString());
  const mapped = stack.map((frame) => ({
    ...frame,
    file: 'src/Cart.tsx',
    lineNumber: frame.lineNumber - 1000,
    collapse: frame.methodName === 'guard',
  }));
  response.end(JSON.stringify({ stack: mapped }));
});
server.on('upgrade', (request, socket, head) => {
  const endpoint = websocketEndpoints[new URL(request.url, base).pathname];
  endpoint.handleUpgrade(request, socket, head, (opened) =>
    endpoint.emit('connection', opened, request),
  );
});

const bundle = buildSync({
  stdin: {
    resolveDir: import.meta.dirname,
    contents: `
    import { createElement as h, useState } from 'react';
    import { create } from 'react-test-renderer';
    function Cart({ owner }) { const [count] = useState(2); return h('View', { testID: 'cart' }, owner, count); }
    create(h(Cart, { owner: 'Ann', apiToken: 'sk-live-1234' }));`,
  },
  bundle: true,
  write: false,
  define: { 'process.env.NODE_ENV': '"development"' },
}).outputFiles[0].text;

function start({ id, name, app, shared }) {
  const roots = new Set();
  const hook = {
    supportsFiber: true,
    renderers: new Map([[1, {}]]),
    inject: () => 1,
    getFiberRoots: () => roots,
    onCommitFiberRoot: (_, root) => roots.add(root),
  };
  const context = createContext({
    __REACT_DEVTOOLS_GLOBAL_HOOK__: hook,
    console: { error() {} },
    setTimeout,
    clearTimeout,
    setImmediate,
    performance,
  });
  runInContext(`var global = globalThis; ${bundle}`, context);
  const socket = new WebSocket(
    `${base}/inspector/device?${new URLSearchParams({ device: id, name, app })}`,
  );
  const frame = (functionName) => ({
    functionName,
    url: `${base}/index.bundle?platform=android`,
    lineNumber: 1041,
    columnNumber: 6,
  });
  socket.on('message', (bytes) => {
    const { event, payload } = JSON.parse(bytes.toString());
    const capabilities = { nativePageReloads: true, supportsMultipleDebuggers: shared };
    if (event === 'getPages')
      socket.send(JSON.stringify({ event, payload: [{ id: '1', title: app, app, capabilities }] }));
    if (event !== 'wrappedEvent') return;
    const send = (message) =>
      socket.send(
        JSON.stringify({ event, payload: { ...payload, wrappedEvent: JSON.stringify(message) } }),
      );
    const { id: call, method, params } = JSON.parse(payload.wrappedEvent);
    console.log(id, method);
    let result = {};
    if (method === 'Runtime.enable') {
      const args = [{ type: 'string', value: `cart of ${id} is empty` }];
      send({
        method: 'Runtime.consoleAPICalled',
        params: {
          type: 'error',
          args,
          timestamp: 1000,
          stackTrace: { callFrames: [frame('checkOut'), frame('guard')] },
        },
      });
    } else if (method === 'Network.enable') {
      send({
        method: 'Network.requestWillBeSent',
        params: {
          requestId: '1',
          request: { url: `https://bakery.test/${id}`, method: 'GET', postData: 'crust=thin' },
        },
      });
      send({
        method: 'Network.responseReceived',
        params: { requestId: '1', response: { status: 200, mimeType: 'application/json' } },
      });
      send({ method: 'Network.loadingFinished', params: { requestId: '1' } });
    } else if (method === 'Network.getResponseBody') result = { body: '{"loaves":3}' };
    else if (method === 'Runtime.getHeapUsage') result = { usedSize: 5000000 };
    else if (method === 'Runtime.evaluate')
      result = { result: { value: runInContext(params.expression, context) } };
    send({ id: call, result });
  });
}
apps.forEach(start);

const listed = async () => (await fetch(`${base}/json/list`)).json();
while ((await listed()).length < apps.length) await new Promise((later) => setTimeout(later, 50));
console.log(server.address().port);

// Each line of input opens the user's own DevTools on the first app.
for await (const _ of createInterface(process.stdin)) {
  const devtools = new WebSocket((await listed())[0].webSocketDebuggerUrl, { origin: base });
  devtools
    .on('open', () => console.log('devtools open'))
    .on('close', () => console.log('devtools evicted'));
}
process.exit();
