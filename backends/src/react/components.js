// Runs in the app's own world, in a browser or in Hermes. Hermes may treat `let` as `var`, so no
// loop makes a closure.

/**
 * @typedef {{ tag: number, type: any, key: string | null, flags: number, child: Fiber | null,
 *   sibling: Fiber | null,
 *   alternate: Fiber | null, memoizedProps: any, memoizedState: any }} Fiber
 * @typedef {{ current: Fiber }} Root
 * @typedef {{ depth: number, name: string, key: string, testId: string, props: string[][], state:
 *   string[], renders: number }} Component
 */

const MOST_COMPONENTS = 20000;
const MOST_FIELDS = 30;
const LONGEST_VALUE = 2000;
/** Function, class, forwardRef and simple memo. A full memo repeats its child. */
const COMPONENT_TAGS = [0, 1, 11, 15];
const CLASS_TAG = 1;
const HOST_TAG = 5;
const PERFORMED_WORK = 1;

/** @type {any} */
const world = globalThis;
const STORE = Symbol.for('tapdeck.renders');
/** @type {{ counts: WeakMap<Fiber, number>, roots: WeakSet<Root> }} */
const store = world[STORE] || (world[STORE] = { counts: new WeakMap(), roots: new WeakSet() });
/** @type {Set<unknown>} */
const passwords = new Set();

/** @returns {Root[]} */
function findRoots() {
  /** @type {Set<Root>} */
  const roots = new Set();
  const hook = world.__REACT_DEVTOOLS_GLOBAL_HOOK__;
  if (hook && hook.getFiberRoots) {
    hook.renderers.forEach((/** @type {unknown} */ _, /** @type {number} */ id) =>
      hook.getFiberRoots(id).forEach((/** @type {Root} */ root) => roots.add(root)),
    );
  }
  if (world.document && world.document.querySelectorAll) {
    [world.document].concat(Array.from(world.document.querySelectorAll('*'))).forEach((element) => {
      const name = Object.keys(element).find((name) => name.startsWith('__reactContainer$'));
      if (name && element[name]) roots.add(element[name].stateNode);
    });
  }
  return Array.from(roots);
}

/**
 * React sets `current` at each commit. Watching that needs no hook, so it disturbs no DevTools.
 * @param {Root} root
 */
function countRenders(root) {
  if (store.roots.has(root)) return;
  store.roots.add(root);
  let current = root.current;
  Object.defineProperty(root, 'current', {
    configurable: true,
    enumerable: true,
    get: () => current,
    set: (/** @type {Fiber} */ next) => {
      current = next;
      const open = [next];
      for (let fiber = open.pop(); fiber; fiber = open.pop()) {
        if (!fiber.alternate) continue;
        const count =
          (store.counts.get(fiber) || store.counts.get(fiber.alternate) || 0) +
          (fiber.flags & PERFORMED_WORK);
        store.counts.set(fiber, count).set(fiber.alternate, count);
        if (fiber.child === fiber.alternate.child) continue;
        for (let child = fiber.child; child; child = child.sibling) open.push(child);
      }
    },
  });
}

/**
 * A text is given whole or not at all, since half a secret could not be masked.
 * @param {any} value
 * @param {number} depth
 * @returns {string}
 */
function brief(value, depth) {
  if (passwords.has(value)) return '"••••"';
  if (typeof value === 'string')
    return value.length > LONGEST_VALUE ? `(${value.length} characters)` : JSON.stringify(value);
  if (typeof value === 'function') return `ƒ ${value.name}`.trim();
  if (value === null || typeof value !== 'object') return String(value);
  if (value.$$typeof) return `<${nameOf(value.type)}>`;
  const isList = Array.isArray(value);
  if (depth === 0) return isList ? `[${value.length}]` : '{…}';
  const names = Object.keys(value);
  const fields = names
    .slice(0, 8)
    .map((name) =>
      isList ? field(value, name, depth - 1) : `${name}: ${field(value, name, depth - 1)}`,
    );
  const listed = fields.concat(names.length > fields.length ? ['…'] : []).join(', ');
  return isList ? `[${listed}]` : `{${listed}}`;
}

/** @param {any} owner @param {string} name @param {number} depth @returns {string} */
function field(owner, name, depth) {
  const isSecret =
    typeof owner[name] === 'string' && /password|secret|token|authorization|api_?key/i.test(name);
  return isSecret ? '"••••"' : brief(owner[name], depth);
}

/** Hooks and wrappers hold a password under no name, or under any. @param {Root} root */
function notePasswords(root) {
  for (const open = [root.current]; open.length; ) {
    const { memoizedProps: props, child, sibling } = /** @type {Fiber} */ (open.pop());
    if (props && (props.secureTextEntry || props.type === 'password')) {
      [props.value, props.defaultValue].forEach((text) => text && passwords.add(text));
    }
    if (sibling) open.push(sibling);
    if (child) open.push(child);
  }
}

/** @param {any} type @returns {string} */
function nameOf(type) {
  if (typeof type === 'string') return type;
  const inner = type && (type.render || type.type);
  return (type && (type.displayName || type.name)) || (inner ? nameOf(inner) : 'Anonymous');
}

/** @param {Fiber} fiber @returns {string[]} */
function stateOf(fiber) {
  if (fiber.tag === CLASS_TAG) return fiber.memoizedState ? [brief(fiber.memoizedState, 2)] : [];
  const values = [];
  // Only useState and useReducer have a queue with a reducer.
  for (let hook = fiber.memoizedState; hook && values.length < MOST_FIELDS; hook = hook.next) {
    if (hook.queue && hook.queue.lastRenderedReducer) values.push(brief(hook.memoizedState, 2));
  }
  return values;
}

/** @param {Fiber} fiber @param {number} depth @returns {Component} */
function describe(fiber, depth) {
  const props = fiber.memoizedProps || {};
  const names = Object.keys(props).filter(
    (name) => name !== 'children' && props[name] !== undefined,
  );
  return {
    depth,
    name: nameOf(fiber.type),
    key: fiber.key || '',
    testId: String(props.testID || props['data-testid'] || ''),
    props: names.slice(0, MOST_FIELDS).map((name) => [name, field(props, name, 2)]),
    state: stateOf(fiber),
    renders: store.counts.get(fiber) || 0,
  };
}

/** @returns {{ components: Component[], truncated: boolean } | null} */
function readComponents() {
  const roots = findRoots();
  roots.forEach(countRenders);
  roots.forEach(notePasswords);
  /** @type {Component[]} */
  const components = [];
  const open = roots.map((root) => ({ fiber: root.current, depth: 0, owner: -1 })).reverse();
  for (let next = open.pop(); next; next = open.pop()) {
    const { fiber, depth, owner } = next;
    if (components.length === MOST_COMPONENTS) return { components, truncated: true };
    const isComponent = COMPONENT_TAGS.includes(fiber.tag);
    if (isComponent) components.push(describe(fiber, depth));
    // A test id on a component's outermost view is that component's.
    if (fiber.tag === HOST_TAG && owner >= 0 && !components[owner].testId) {
      components[owner].testId = String(
        fiber.memoizedProps.testID || fiber.memoizedProps['data-testid'] || '',
      );
    }
    if (fiber.sibling) open.push({ fiber: fiber.sibling, depth, owner: -1 });
    const inherited = fiber.tag === HOST_TAG ? -1 : owner;
    if (fiber.child)
      open.push({
        fiber: fiber.child,
        depth: depth + Number(isComponent),
        owner: isComponent ? components.length - 1 : inherited,
      });
  }
  return roots.length ? { components, truncated: false } : null;
}
