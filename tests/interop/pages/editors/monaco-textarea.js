import * as monaco from 'monaco-editor';

const host = document.getElementById('host');
const editor = monaco.editor.create(host, { value: 'old()', language: 'java', editContext: false });
window.read = () => editor.getValue();
