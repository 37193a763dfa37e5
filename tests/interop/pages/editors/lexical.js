import { registerRichText } from '@lexical/rich-text';
import { $getRoot, createEditor } from 'lexical';

const host = document.getElementById('host');
host.innerHTML = '<div contenteditable style="height:100%;overflow:auto"></div>';
const editor = createEditor({ onError: console.error });
editor.setRootElement(host.firstChild);
registerRichText(editor);
const lines = () =>
  $getRoot()
    .getChildren()
    .map((block) => block.getTextContent());
window.read = () => editor.read(lines).join('\n');
