// A small shop with three planted faults: a failing request, a logged error and a slow frame.

/** @typedef {{name: string, cents: number}} Product */

/** @type {Record<string, string>} The element to show for each address. */
const SCREENS = {
  '': 'sign-in',
  '#shop': 'shop',
  '#cart': 'basket',
  '#checkout': 'checkout',
  '#done': 'done',
};
const SLOW_SORT_MS = 220;

/** @type {Product[]} */
let products = [];
/** @type {Map<Product, number>} */
const cart = new Map();
let token = '';

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {number} cents */
const price = (cents) => `$${(cents / 100).toFixed(2)}`;

/** @param {string} path @param {object} [body] */
async function api(path, body) {
  const headers = {
    'Content-Type': 'application/json',
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const response = await fetch(
    `/api/${path}`,
    body ? { method: 'POST', headers, body: JSON.stringify(body) } : { headers },
  );
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {string} tag @param {string} text */
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

/** @param {Product} product @param {string} note @param {string} verb @param {() => void} act */
function row(product, note, verb, act) {
  const loaf = Object.assign(element('div', ''), { className: 'loaf' });
  loaf.style.setProperty('--hue', String(16 + (product.cents % 29)));
  const button = element('button', verb);
  button.addEventListener('click', act);
  const item = element('li', '');
  item.append(loaf, element('b', product.name), element('span', note), button);
  return item;
}

function showProducts() {
  const wanted = byId('search').value.trim().toLowerCase();
  const shown = products.filter((product) => product.name.toLowerCase().includes(wanted));
  byId('products').replaceChildren(
    ...shown.map((product) =>
      row(product, price(product.cents), 'Add', () =>
        setCount(product, (cart.get(product) ?? 0) + 1),
      ),
    ),
  );
}

/** @param {Product} product @param {number} count */
function setCount(product, count) {
  if (count > 0) cart.set(product, count);
  else cart.delete(product);
  console.info('cart changed', { product: product.name, count });
  showCart();
}

function showCart() {
  const lines = [...cart];
  byId('lines').replaceChildren(
    ...lines.map(([product, count]) =>
      row(product, `${count} × ${price(product.cents)}`, 'Remove', () => setCount(product, 0)),
    ),
  );
  byId('total').textContent =
    `Total ${price(lines.reduce((sum, [product, count]) => sum + product.cents * count, 0))}`;
  byId('cart').textContent = `Cart (${lines.reduce((sum, [, count]) => sum + count, 0)})`;
  byId('to-checkout').disabled = cart.size === 0;
}

function showScreen() {
  const current = token ? (SCREENS[location.hash] ?? 'shop') : 'sign-in';
  for (const id of Object.values(SCREENS)) byId(id).hidden = id !== current;
  byId('cart').hidden = !token;
  byId('problem').hidden = true;
  scrollTo(0, 0);
  if (current === 'basket')
    console.error(new TypeError("Cannot read properties of undefined (reading 'discount')"));
}

/** @param {string} id @param {() => Promise<void>} send */
function onSubmit(id, send) {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    send().catch((error) => {
      console.warn(`${id} failed: ${error.message}`);
      Object.assign(byId('problem'), { textContent: error.message, hidden: false });
    });
  });
}

onSubmit('sign-in', async () => {
  const session = await api('session', {
    email: byId('email').value,
    password: byId('password').value,
  });
  token = session.token;
  console.info(`signed in as ${session.name}`);
  byId('greeting').textContent = `Hello, ${session.name}`;
  products = await api('products');
  showProducts();
  location.hash = '#shop';
  showScreen();
  api('offers').catch(() => console.warn('offers are unavailable'));
});

onSubmit('checkout', async () => {
  const items = [...cart].map(([{ name }, count]) => ({ name, count }));
  const details = {
    name: byId('name').value,
    card: byId('card').value,
    delivery: byId('delivery').value,
    sliced: byId('sliced').checked,
  };
  const { order } = await api('pay', { ...details, items });
  console.info(`order ${order} placed`);
  byId('thanks').textContent = `Thank you! Order ${order} is in the oven.`;
  cart.clear();
  showCart();
  location.hash = '#done';
});

byId('sort').addEventListener('click', () => {
  const end = performance.now() + SLOW_SORT_MS;
  while (performance.now() < end) products.sort((a, b) => a.cents - b.cents);
  showProducts();
});
byId('search').addEventListener('input', showProducts);
byId('to-checkout').addEventListener('click', () => location.assign('#checkout'));
addEventListener('hashchange', showScreen);
showCart();
console.info('shop started');
