import * as monaco from 'monaco-editor';

const host = document.getElementById('host');
const editor = monaco.editor.create(host, { value: 'old()', language: 'java' });
window.read = () => editor.getValue();
