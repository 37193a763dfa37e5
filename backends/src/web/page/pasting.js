// An editor may ask for the clipboard as it takes a paste. For a paste of ours, it gets that text,
// and neither a prompt nor what the user has copied.

const PASTE_LASTS_MS = 1000;

let pasted = { text: '', at: -Infinity };

onMessage(({ pastes }) => {
  if (pastes !== undefined) pasted = { text: pastes, at: clock() };
});

const isPasting = () => clock() - pasted.at < PASTE_LASTS_MS;

intercept(window.Clipboard?.prototype, 'readText', async (proceed) =>
  isPasting() ? pasted.text : proceed(),
);
intercept(window.Clipboard?.prototype, 'read', async (proceed, given) =>
  isPasting() ? [new ClipboardItem({ 'text/plain': pasted.text })] : proceed(...given),
);
