// Answers with what agent-device's own script parser and selector matcher make of the input.

import { readFileSync } from 'node:fs';

import { listSelectorChainMatches, tryParseSelectorChain } from 'agent-device/selectors';

// It has no public parser, and its names are minified, so the function is known by what it does.
const internals = await import(
  new URL('node_modules/agent-device/dist/src/script.js', import.meta.url)
);
const attempt = (work) => {
  try {
    return work();
  } catch {
    return null;
  }
};
const parse = Object.values(internals).find((candidate) =>
  attempt(() => candidate('close\n').actions[0].command),
);

const { lines, selectors, nodes } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const matches = (selector) => {
  const chain = tryParseSelectorChain(selector);
  return (
    chain &&
    (listSelectorChainMatches(nodes, chain, { platform: 'web' })?.matchedNodes ?? []).map(
      (node) => node.index,
    )
  );
};
console.log(
  JSON.stringify({
    actions: lines.map((line) => attempt(() => parse(line).actions[0])),
    matches: selectors.map(matches),
  }),
);
