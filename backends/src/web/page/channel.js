// These files run in the app's own world, joined into one function, for what cannot be seen from
// outside it. They leave no name behind, and speak to the probe through two DOM events.

const [dispatch, listen] = [dispatchEvent.bind(window), addEventListener.bind(window)];
const { parse, stringify } = JSON;
const clock = performance.now.bind(performance);
const Signal = CustomEvent;

/** @param {object} message */
function say(message) {
  dispatch(new Signal('tapdeck-page', { detail: stringify(message) }));
}

/** @param {(message: any) => void} hear */
function onMessage(hear) {
  listen('tapdeck-probe', (event) => hear(parse(/** @type {CustomEvent} */ (event).detail)));
}

/**
 * Puts `around` in the way of a method, which still looks native.
 * @param {any} owner
 * @param {string} name
 * @param {(proceed: (...given: any[]) => any, given: any[], self: any) => any} around
 */
function intercept(owner, name, around) {
  if (typeof owner?.[name] !== 'function') return;
  owner[name] = new Proxy(owner[name], {
    apply: (method, self, given) =>
      around((...passed) => Reflect.apply(method, self, passed), given, self),
  });
}
