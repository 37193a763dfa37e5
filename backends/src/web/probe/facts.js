// The probe runs in an isolated world of every frame, where the app can neither see nor disturb it.
// Its files are joined into one function. This one reads raw facts; Rust gives them meaning.

/**
 * What was last reported about one element or text node.
 * @typedef {object} Known
 * @property {number} id
 * @property {Node} node
 * @property {number} epoch The report in which it was first sent; a lower one means unsent.
 * @property {boolean} edited Its attributes or text changed.
 * @property {boolean} regrown Its children changed.
 * @property {boolean} stirredInside Something below it was edited or regrown.
 * @property {boolean} volatile It, or something below it, can change without a mutation in a way
 *   that a skim must see.
 * @property {Known[]} children
 * @property {Known | null} parent
 * @property {CSSStyleDeclaration | null} style
 * @property {ShadowRoot | null} shadow
 * @property {boolean} seen The last answer of `checkVisibility`.
 * @property {number} looks Flags that come from styles.
 * @property {number} flags
 * @property {string} value
 * @property {string} generated Text from `::before` and `::after`, with a NUL between.
 * @property {string} links
 * @property {string} scroll
 * @property {number[]} box
 * @property {boolean} field
 * @property {boolean} custom
 * @property {boolean} linked
 * @property {boolean} peeked It was offered for a look behind, as a frame or a closed shadow root.
 */

// The same bits as `Flags` in dom_copy.rs.
const UNRENDERED = 1;
const INVISIBLE = 2;
const TRANSPARENT = 4;
const INLINE = 8;
const BOXLESS = 16;
const POINTER = 32;
const CLIPS = 64;
const SCROLLS = 128;
const FIXED = 256;
const ABSOLUTE = 512;
const POSITIONED = 1024;
const DISABLED = 2048;
const CHECKED = 4096;
const INDETERMINATE = 8192;
const MODAL = 16384;
const TICKING = 32768;
const PROXY = 65536;
const INVALID = 131072;

const REPORTED = new RegExp(
  '^(?:id|role|class|type|name|href|title|alt|placeholder|tabindex|onclick|inert|readonly|open' +
    '|multiple|size|list|scope|draggable|contenteditable|autocomplete|required|maxlength' +
    '|data-(?:testid|test-id|test|cy)|aria-.+)$',
);
const SILENT = new Set([
  'head',
  'script',
  'style',
  'template',
  'noscript',
  'link',
  'meta',
  'defs',
  'title',
  'desc',
]);
const CHILDLESS = new Set([
  'textarea',
  'input',
  'iframe',
  'frame',
  'canvas',
  'video',
  'audio',
  'progress',
  'meter',
]);
const FIELDS = new Set([
  'input',
  'textarea',
  'select',
  'option',
  'button',
  'fieldset',
  'progress',
  'meter',
]);
const LONGEST_TEXT = 1_000_000;

/** @type {WeakMap<Node, Known>} */
const knownByNode = new WeakMap();
/** @type {Map<number, Known>} */
const knownById = new Map();
/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @type {WeakSet<Element>} Fields that have hidden their text at some time. */
const concealing = new WeakSet();
let issued = 0;

/** @param {Node} node @returns {Known} */
function know(node) {
  let known = knownByNode.get(node);
  if (!known) {
    issued += 1;
    known = {
      id: issued,
      node,
      epoch: 0,
      edited: true,
      regrown: true,
      stirredInside: false,
      volatile: true,
      children: [],
      parent: null,
      style: null,
      shadow: null,
      seen: false,
      looks: 0,
      flags: 0,
      value: '',
      generated: '',
      links: '',
      scroll: '',
      box: [0, 0, 0, 0],
      field: false,
      custom: false,
      linked: false,
      peeked: false,
    };
    knownByNode.set(node, known);
  }
  return known;
}

/** @param {string} text */
const sendable = (text) => text.slice(0, LONGEST_TEXT).toWellFormed();

/** @param {Element} element */
const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element) ?? null;

/**
 * The parent as rendered, through slots and shadow roots.
 * @param {Node} node
 * @returns {Element | null}
 */
function parentOf(node) {
  const walked = knownByNode.get(node)?.parent?.node;
  const parent = (node instanceof Element && node.assignedSlot) || walked || node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

/** @param {Element | null} element @returns {Element[]} */
function lineageOf(element) {
  const lineage = [];
  for (let at = element; at && lineage.length < 5000; at = parentOf(at)) lineage.push(at);
  return lineage;
}

/** @param {Element} element */
const isDropdown = (element) =>
  element instanceof HTMLSelectElement && !element.multiple && element.size <= 1;

/**
 * The children as rendered.
 * @param {Element} element
 * @param {ShadowRoot | null} shadow
 * @returns {Node[]}
 */
function childrenOf(element, shadow) {
  if (CHILDLESS.has(element.localName) || isDropdown(element)) return [];
  if (element instanceof HTMLDetailsElement && !element.open)
    return [...element.querySelectorAll(':scope > summary')];
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) return assigned;
  const children = [];
  for (let child = (shadow ?? element).firstChild; child; child = child.nextSibling) {
    const isElement = child.nodeType === Node.ELEMENT_NODE;
    if (
      isElement
        ? !SILENT.has(/** @type {Element} */ (child).localName)
        : child.nodeType === Node.TEXT_NODE
    )
      children.push(child);
  }
  return children;
}

/** @param {Element} element @returns {string[]} Names and values, alternating. */
function attributesOf(element) {
  const pairs = [];
  for (const name of element.getAttributeNames()) {
    if (REPORTED.test(name))
      pairs.push(name, sendable((element.getAttribute(name) ?? '').slice(0, 2000)));
  }
  if (element instanceof HTMLInputElement) {
    if (
      /disc|circle|square/.test(
        getComputedStyle(element).getPropertyValue('-webkit-text-security'),
      ) ||
      element.type === 'password'
    )
      concealing.add(element);
    if (concealing.has(element)) pairs.push('concealing', '');
  }
  const title = element instanceof SVGElement && element.querySelector(':scope > title');
  if (title) pairs.push('alt', sendable(title.textContent ?? ''));
  return pairs;
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {boolean} seen */
function looksOf(element, style, seen) {
  const display = style.display;
  if (!seen && (display === 'none' || (display !== 'contents' && !element.checkVisibility())))
    return UNRENDERED;
  let looks = display === 'inline' ? INLINE : 0;
  if (display === 'contents') looks |= INLINE | BOXLESS;
  if (!seen && style.visibility !== 'visible') looks |= INVISIBLE;
  if (!seen && style.opacity === '0') looks |= TRANSPARENT;
  if (style.cursor === 'pointer') looks |= POINTER;
  const position = style.position;
  if (position !== 'static')
    looks |=
      POSITIONED | (position === 'fixed' ? FIXED : 0) | (position === 'absolute' ? ABSOLUTE : 0);
  const overflow = looks & INLINE ? 'visible' : style.overflow;
  if (overflow !== 'visible' && !scrollsThePage(element))
    looks |= CLIPS | (/auto|scroll/.test(overflow) ? SCROLLS : 0);
  return looks;
}

/** The body's overflow belongs to the page unless the root has its own. @param {Element} element */
function scrollsThePage(element) {
  const root = document.documentElement;
  return (
    element === root || (element === document.body && getComputedStyle(root).overflow === 'visible')
  );
}

/**
 * Offsets from the top left, then ranges.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function scrollOf(element, style) {
  const isPage = element === document.documentElement;
  const scroller = (isPage && document.scrollingElement) || element;
  const own =
    isPage && style.overflow === 'visible' && document.body
      ? getComputedStyle(document.body)
      : style;
  const across = scroller.scrollWidth - scroller.clientWidth;
  const down = scroller.scrollHeight - scroller.clientHeight;
  // Reversed containers count their offset backwards from the far end.
  const left = scroller.scrollLeft + (own.direction === 'rtl' ? across : 0);
  const top = scroller.scrollTop + (!isPage && own.flexDirection === 'column-reverse' ? down : 0);
  return [
    left,
    top,
    /hidden|clip/.test(own.overflowX) ? 0 : across,
    /hidden|clip/.test(own.overflowY) ? 0 : down,
  ];
}

/** @param {Element} element */
function generatedOf(element) {
  const [before, after] = ['::before', '::after'].map((pseudo) => {
    const style = getComputedStyle(element, pseudo);
    const { content } = style;
    const shows =
      content.includes('"') && style.visibility === 'visible' && style.display !== 'none';
    return shows ? content : '';
  });
  return before || after ? `${before}\0${after}` : '';
}

/** @param {Element} element */
function stateOf(element) {
  let state = element.matches(':disabled') ? DISABLED : 0;
  if (element instanceof HTMLInputElement)
    state |= (element.checked ? CHECKED : 0) | (element.indeterminate ? INDETERMINATE : 0);
  if (element instanceof HTMLOptionElement && element.selected) state |= CHECKED;
  if (isProxy(element)) state |= PROXY;
  if ('validity' in element && element.matches(':user-invalid')) state |= INVALID;
  return state;
}

/** A field's contents; for a select, its options as JSON. @param {Element} element */
function valueOf(element) {
  if (element instanceof HTMLSelectElement) {
    const options = [...element.options].map((option) => ({
      label: sendable(option.label),
      value: sendable(option.value),
      disabled: option.hidden || option.matches(':disabled'),
      selected: option.selected,
    }));
    return JSON.stringify(options);
  }
  if (element instanceof HTMLInputElement && element.type === 'file')
    return [...(element.files ?? [])].map((file) => file.name).join(', ');
  if (
    element instanceof HTMLElement &&
    element.isContentEditable &&
    !FIELDS.has(element.localName)
  ) {
    return linesOf(element);
  }
  return 'value' in element && !(element instanceof HTMLButtonElement) ? String(element.value) : '';
}

/**
 * The control that a label is for, and the elements that label this one, each with its text if it
 * is not rendered.
 * @param {Element} element
 */
function linksOf(element) {
  const control = element instanceof HTMLLabelElement && element.control;
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const names = (element.getAttribute('aria-labelledby') ?? '')
    .split(/\s+/)
    .flatMap((name) => root.getElementById?.(name) ?? []);
  const shown = (/** @type {Element} */ name) =>
    name.checkVisibility({ visibilityProperty: true }) ||
    getComputedStyle(name).display === 'contents';
  const hiddenText = (/** @type {Element} */ name) =>
    sendable(name.getAttribute('aria-label') ?? name.textContent ?? '');
  return [
    control ? know(control).id : 0,
    names.map((name) => [know(name).id, shown(name) ? null : hiddenText(name)]),
  ];
}

function focusedElement() {
  let focused = document.activeElement;
  for (let inner = focused; inner; inner = shadowOf(inner)?.activeElement ?? null) focused = inner;
  return focused === document.body && !document.body?.isContentEditable ? null : focused;
}
