// A job's spider: its text beside what it makes of a page.

import {call, get, jobPath, latestOnly} from './api.js';
import {diffView, howToApply, saveDiffButton} from './diff.js';
import {h, render} from './dom.js';
import {draft} from './draft.js';
import {spiderEditor} from './editor.js';
import {findingsView} from './findings.js';
import {jobLink} from './format.js';
import {errorLine, inWords, onSubmit, showError} from './forms.js';
import {jobHeading, noSuchJob, nothing, saveFile} from './parts.js';

export function spiderPage(main, name) {
  document.title = `${name} · spider · trawl`;
  const path = jobPath(name);
  return async () => {
    try {
      const details = await get(`${path}/details`);
      if (!main.firstChild) show(main, name, await get(`${path}/spider`), details);
    } catch (problem) {
      if (problem.status !== 404) throw problem;
      main.replaceChildren(noSuchJob(name));
    }
  };
}

function show(main, name, stored, details) {
  if (!stored.spider) return main.replaceChildren(h('div.title', jobHeading(name, 'Spider')), withoutSpider(details));
  const saved = draft(`spider ${name}`), buttons = h('div.actions'), status = h('span.muted', {role: 'status'});
  const change = h('div.change'), postDiff = latestOnly();
  const editor = spiderEditor({rows: 26, onEdit});
  const original = () => stored.spider.replaceAll('\r\n', '\n'); // as a text area has it
  const isEdited = () => editor.input.value !== original();
  // A server cannot run a command's spider as it is, but it can try a copy.
  const trial = trialCard(editor, () => details.origin === 'command' ? {spider: editor.input.value} : {job: name, spider: isEdited() ? editor.input.value : ''});
  const form = h('form.card.source', {oninput: update}, h('div.head', h('h2', details.file ?? 'Spider'), status), editor.element, change, errorLine(), buttons);

  function update() {
    if (isEdited()) saved.save(editor.input.value);
    else saved.clear();
    render(status, stateText(stored, isEdited()));
    render(buttons, stored.editable ? [
      h('button.primary', {id: 'save', type: 'submit', disabled: !isEdited()}, 'Save'),
      details.actions.includes('start') && h('button', {id: 'save-and-run', type: 'submit', value: 'run'}, isEdited() ? 'Save and run' : 'Run'),
    ] : editor.input.readOnly && h('button', {id: 'edit-copy', type: 'button', onclick: editCopy}, 'Edit a copy'),
    isEdited() && h('button', {id: 'revert', type: 'button', onclick: revert}, 'Revert'),
    stored.editable && h('button', {id: 'download', type: 'button', onclick: () => saveFile(`${name}.yaml`, editor.input.value)}, '↓ Download'));
  }

  function onEdit() {
    trial.run();
    if (!stored.editable) showChange().catch(problem => render(change, h('p.bad', inWords(problem))));
  }

  async function showChange() {
    const {diff} = await postDiff(`${jobPath(name)}/diff`, {spider: editor.input.value});
    render(change, diff && [diffView(diff), howToApply(name, details.file), h('div.actions', saveDiffButton(name, diff))]);
  }

  function editCopy() {
    editor.input.readOnly = false;
    editor.input.focus();
    update();
  }

  function revert() {
    editor.setText(original());
    update();
    onEdit();
  }

  onSubmit(form, async (_, button) => {
    if (isEdited()) stored = await call('PUT', `${jobPath(name)}/spider`, {spider: editor.input.value}).catch(problem => {
      if (problem.mistakes) problem.view = 'The spider has mistakes, so it was not saved.';
      throw problem;
    });
    update();
    if (button !== 'run') return;
    await call('POST', `${jobPath(name)}/start`);
    location.hash = jobLink(name);
  });

  editor.setText(saved.load() ?? original());
  editor.input.readOnly = !stored.editable && !isEdited();
  main.classList.add('wide');
  main.replaceChildren(h('div.title', jobHeading(name, 'Spider')), h('div.halves', form, trial.element));
  update();
  if (isEdited()) onEdit();
}

function stateText({editable, edited}, unsaved) {
  if (!editable) return unsaved ? 'A copy. The job does not use it.' : 'Read-only. Its outputs and credentials are not shown.';
  return unsaved ? 'Not saved' : edited ? 'Saved. It applies from the next run.' : '';
}

// trialCard tries the spider that source returns, as the fields of a request.
function trialCard(editor, source) {
  const post = latestOnly(), results = h('div.results', nothing('Try the spider on a page, to see its items and links. No job changes.'));
  const form = h('form.address', h('input', {name: 'url', placeholder: 'The first start URL', 'aria-label': 'URL of the page', spellcheck: 'false'}),
    h('input.short', {name: 'parser', placeholder: 'Parser', 'aria-label': 'Parser', spellcheck: 'false'}), h('button', {id: 'try', type: 'submit'}, 'Try'));
  const error = errorLine();
  let args; // of the link that was followed

  function follow(request) {
    [form.elements.url.value, form.elements.parser.value, args] = [request.url, request.parser, request.args];
    run();
  }

  async function run(fresh = false) {
    results.ariaBusy = true;
    showError(error);
    try {
      const found = await post('v1/try', {...source(), url: form.elements.url.value.trim(), parser: form.elements.parser.value.trim(), args, fresh});
      editor.showValid();
      render(results, findingsView(found, follow));
    } catch (problem) {
      if (problem.field === 'spider') editor.showProblem(problem);
      else showError(error, problem);
      render(results, problem.field === 'spider' && nothing('The spider has mistakes.'));
    }
    results.ariaBusy = false;
  }

  form.oninput = () => args = undefined;
  form.onsubmit = event => {
    event.preventDefault();
    run(true);
  };
  return {element: h('section.card.trial', {'aria-label': 'Try it'}, h('div.head', h('h2', 'Try it')), form, error, results), run};
}

function withoutSpider(details) {
  return h('section.card', nothing(details.origin === 'command' ? 'The store has no spider for this job.' : 'This job crawls bare URLs, so it has no spider. Each page gives one item.'),
    h('p.nothing', h('a.button', {href: '#/build'}, 'Build a spider')));
}
