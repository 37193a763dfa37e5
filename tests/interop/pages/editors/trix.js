import 'trix';
import 'trix/dist/trix.css';

const host = document.getElementById('host');
host.style.overflow = 'auto';
host.innerHTML = '<trix-editor></trix-editor>';
window.read = () => host.querySelector('trix-editor').editor.getDocument().toString().slice(0, -1);
