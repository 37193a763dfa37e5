import Quill from 'quill';
import 'quill/dist/quill.core.css';

const editor = new Quill('#host', { placeholder: 'Write' });
editor.setText('old\nwords');
window.read = () => editor.getText().slice(0, -1);
