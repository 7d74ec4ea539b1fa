// Keeps what is typed in this tab through a reload, or a session that ends.

const prefix = `draft ${location.pathname} `;

// A browser may refuse storage, or have none left. The page then works without drafts.
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export const draft = name => ({
  load: () => attempt(() => JSON.parse(sessionStorage.getItem(prefix + name))) ?? undefined,
  save: value => attempt(() => sessionStorage.setItem(prefix + name, JSON.stringify(value))),
  clear: () => attempt(() => sessionStorage.removeItem(prefix + name)),
});

export const clearDrafts = () => attempt(() => Object.keys(sessionStorage).filter(key => key.startsWith(prefix)).forEach(key => sessionStorage.removeItem(key)));

const inputsOf = form => [...form.querySelectorAll('[name]')];
const keyOf = input => input.type === 'checkbox' ? `${input.name} ${input.value}` : input.name;
const stateOf = input => input.type === 'checkbox' ? 'checked' : 'value';

// readForm includes the inputs that are disabled.
export const readForm = form => Object.fromEntries(inputsOf(form).map(input => [keyOf(input), input[stateOf(input)]]));

export function fillForm(form, values = {}) {
  for (const input of inputsOf(form)) input[stateOf(input)] = values[keyOf(input)] ?? input[stateOf(input)];
}
