// The least that DevTools must be asked for each operation: real input, and no search or check of
// any kind.

/** Every element's name, text, visibility and box, which no snapshot can do without. */
const WALK = `JSON.stringify([...document.querySelectorAll('*')].map((element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [element.localName, element.firstChild?.data, element.checkVisibility(), x, y, width, height];
}))`;

/** `call` sends one DevTools call to a page that has loaded. */
export async function bareInput(call) {
  const evaluate = (expression) => call('Runtime.evaluate', { expression, returnByValue: true });
  const { x, y } = (
    await evaluate('document.querySelector("button").getBoundingClientRect().toJSON()')
  ).result.value;
  const mouse = (type, { below = 5, ...more } = {}) =>
    call('Input.dispatchMouseEvent', { type, x: x + 5, y: y + below, ...more });
  const click = { button: 'left', clickCount: 1 };
  const press = () =>
    Promise.all([mouse('mouseMoved'), mouse('mousePressed', click), mouse('mouseReleased', click)]);
  const fill = async (round) => {
    await evaluate('document.querySelector("input").select()');
    await call('Input.insertText', { text: `text${round}` });
  };
  return { evaluate, mouse, press, fill };
}

export async function bareOperations(page, url) {
  const cdp = await page.context().newCDPSession(page);
  await cdp.send('Page.enable');
  await page.goto(url);
  const { evaluate, mouse, press, fill } = await bareInput((method, params) =>
    cdp.send(method, params),
  );
  const stroke = (event) =>
    ['keyDown', 'keyUp'].map((type) => cdp.send('Input.dispatchKeyEvent', { type, ...event }));
  const readOne = () => evaluate('document.querySelector("h1").textContent');
  return {
    'snapshot after a change': () => evaluate(WALK),
    press,
    fill: (_, round) => fill(round),
    'open and snapshot': async () => {
      await Promise.all([
        new Promise((loaded) => cdp.once('Page.loadEventFired', loaded)),
        cdp.send('Page.navigate', { url }),
      ]);
      await evaluate(WALK);
    },
    hover: (_, round) => mouse('mouseMoved', { below: 100 + 20 * (round % 2) }),
    select: (_, round) => evaluate(`document.querySelector("select").selectedIndex = ${round % 2}`),
    type: () => Promise.all(['a', 'b', 'c'].flatMap((key) => stroke({ key, text: key }))),
    key: () => Promise.all(stroke({ key: 'Backspace', windowsVirtualKeyCode: 8 })),
    scroll: () => mouse('mouseWheel', { deltaX: 0, deltaY: 100 }),
    'get text': readOne,
    'is visible': readOne,
    'wait text': readOne,
    screenshot: () => cdp.send('Page.captureScreenshot', { optimizeForSpeed: true }),
  };
}
