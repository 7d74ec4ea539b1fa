// Makes and updates elements. A string only ever becomes a text node or an attribute.

const handlers = ['onclick', 'oninput', 'onchange', 'onsubmit', 'onscroll'];

// h('a.button', {href}, 'text', child, [more]) makes an element. The properties may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === false) continue;
    if (handlers.includes(name)) element[name] = value;
    else if (name === 'style') element.style.cssText = value;
    else if (name === 'class') classes.push(value);
    else element.setAttribute(name, value === true ? '' : value);
  }
  if (classes.length) element.className = classes.join(' ');
  element.append(...shown(rest));
  return element;
}

const shown = children => children.flat(Infinity).filter(child => child !== undefined && child !== null && child !== false && child !== '');

// render gives a parent new children by changing only what differs, so that focus,
// selections and scrolling survive an update.
export function render(parent, ...children) {
  const wanted = shown(children).map(child => child instanceof Node ? child : new Text(child));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.id !== node.id) old.replaceWith(node);
    else if (node instanceof Text) old.data === node.data || (old.data = node.data);
    else update(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, node) {
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of handlers) old[name] = node[name];
  render(old, [...node.childNodes]);
}

// ask shows a form in the dialog. submit gets its values, and what it throws is shown in the form.
export function ask({title, body, verb, danger, submit, extra}) {
  const dialog = document.querySelector('dialog');
  const form = h('form', h('h2', title), body, h('p.error', {role: 'alert'}), h('div.actions', extra,
    h('button', {type: 'button', onclick: () => dialog.close()}, submit ? 'Cancel' : 'Close'),
    submit && h('button', {class: danger ? 'danger' : 'primary', type: 'submit'}, verb)));
  onSubmit(form, async (values, button) => {
    await submit(values, button);
    dialog.close();
  });
  dialog.replaceChildren(form);
  dialog.showModal();
}

// onSubmit sends a form once at a time, and marks the field that a problem names.
export function onSubmit(form, submit) {
  let sending = false;
  form.onsubmit = async event => {
    event.preventDefault();
    if (sending) return;
    const error = form.querySelector('.error');
    error.textContent = '';
    for (const input of form.elements) input.removeAttribute('aria-invalid');
    form.ariaBusy = sending = true;
    try {
      await submit(Object.fromEntries(new FormData(form)), event.submitter?.value);
    } catch (problem) {
      if (!problem.shown) error.textContent = problem.message;
      const input = form.elements.namedItem(problem.field?.replace(/^limits\.|\[.*/, '') ?? '');
      input?.setAttribute?.('aria-invalid', 'true');
      input?.closest?.('details')?.setAttribute('open', '');
      input?.focus?.();
    }
    form.ariaBusy = sending = false;
  };
}
