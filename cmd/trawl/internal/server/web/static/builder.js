// The spider builder. The user picks values in a page, and the server learns a spider from them.

import {latestOnly} from './api.js';
import {h, render} from './dom.js';
import {draft} from './draft.js';
import {spiderEditor} from './editor.js';
import {fieldList} from './fields.js';
import {findingsNotes} from './findings.js';
import {sentence} from './format.js';
import {errorLine, inWords, onSubmit} from './forms.js';
import {saveFile} from './parts.js';
import {correct, examplesOf, isComplete, pickFrom, picksOf} from './picks.js';
import {sampleItems} from './sampling.js';
import {sampleTable} from './sampletable.js';
import {outputChoices, submitJob} from './submit.js';
import {siteViewer} from './viewer.js';

// samplePages is fewer than the learner's default, since someone is waiting.
const samplePages = 10;
const typingPause = 500;
const noSamples = 'The items appear here when you have picked a value.';

export function builder(main, server) {
  document.title = 'Spider builder · trawl';
  const saved = draft('builder'), post = latestOnly();
  // learned is the last spider that the server wrote. If spider differs, the user has edited it.
  const state = saved.load() ?? {trail: [], render: false, picks: [], spider: '', learned: ''};
  const viewer = siteViewer(state, {onPage, onPick});
  const editor = spiderEditor({rows: 14, placeholder: 'The spider appears here. You can edit it.', onEdit: update});
  const samples = sampleTable(onCorrect);
  const fields = fieldList(state, {changed: picksChanged, propose: () => attempt(propose)});
  const source = h('span.muted');
  let timer, site = state.trail[0], rendered = state.render;

  const isEdited = () => state.spider !== state.learned;

  function onPage() {
    if (state.trail[0] === site && state.render === rendered) return keep();
    if (state.trail[0] !== site) state.picks = []; // they are from another site
    [site, rendered] = [state.trail[0], state.render];
    fields.draw();
    update();
  }

  function onPick(path, page) {
    const pick = pickFrom(path, page, state.picks);
    if (!pick || state.picks.some(other => other.page === page && other.element === pick.element && other.as === pick.as)) return;
    fields.add(pick);
  }

  function onCorrect(...correction) {
    correct(state.picks, ...correction);
    fields.draw();
    update();
  }

  function picksChanged() {
    keep();
    actions.disabled = !isEdited();
    clearTimeout(timer);
    timer = setTimeout(update, typingPause);
  }

  // keep saves the state, and shows what follows from it.
  function keep() {
    state.spider = editor.input.value;
    saved.save(state);
    const page = state.trail.at(-1), here = state.picks.filter(pick => pick.page === page);
    viewer.mark(node => here.some(pick => pick.element === node.index));
    render(source, isEdited() && state.picks.length > 0 &&
      ['Edited by you. ', h('button.quiet', {id: 'relearn', type: 'button', onclick: discardEdits}, 'Write it again from the fields')]);
    fields.drawHelp(!isEdited());
  }

  function discardEdits() {
    editor.setText(state.learned);
    update();
  }

  // update never overwrites a spider that the user has edited.
  function update() {
    clearTimeout(timer);
    keep();
    actions.disabled = false;
    if (isEdited() && state.spider.trim()) return attempt(tryEdited);
    if (state.picks.some(isComplete)) return attempt(async () => showLearned(await learn(examplesOf(state.picks, state.trail))));
    post.cancel();
    setLearned('');
    samples.clear(noSamples);
  }

  async function attempt(work) {
    samples.wait();
    fields.showRemarks([]);
    actions.disabled = !isEdited();
    try {
      await work();
    } catch (problem) {
      showProblem(problem);
    }
    actions.disabled = false;
  }

  function showProblem(problem) {
    if (!('detail' in problem)) throw problem;
    const [, index] = /^examples\[0\]\.values\[(\d+)\]/.exec(problem.field) ?? [];
    if (index) fields.showRemarks([[state.picks.filter(isComplete)[index]?.name.trim(), h('span.bad', inWords(problem))]]);
    if (problem.field === 'spider') editor.showProblem(problem);
    samples.clear(problem.field === 'spider' ? 'The spider has mistakes.' : inWords(problem));
  }

  const learn = examples => post('v1/learn', {url: state.trail[0], examples, render: state.render, max_pages: samplePages});

  async function propose() {
    const result = await learn([]);
    state.picks = result.items.length > 0 ? picksOf(result.items[0]) : [];
    fields.draw();
    showLearned(result);
  }

  async function tryEdited() {
    const found = await sampleItems(state.spider, post);
    editor.showValid();
    samples.show(found, findingsNotes(found));
  }

  function setLearned(spider) {
    editor.setText(spider);
    state.learned = spider;
    keep();
  }

  function showLearned(result) {
    if (isEdited() && state.spider.trim()) return; // the user began to edit it meanwhile
    setLearned(result.spider);
    samples.show(result, result.warnings.map(text => h('p.note.warn', sentence(text))), state.picks.map(pick => pick.name.trim()));
    fields.showRemarks([
      ...result.fields.filter(field => field.doubt).map(field => [field.name, h('span.warn', `Check it: ${field.doubt.reason}.`)]),
      ...result.failures.map(({field, reason, nearest}) => [field, h('span.bad', `Left out: ${reason}.`, nearest && ` The nearest text is “${nearest}”.`)]),
    ]);
  }

  function download() {
    if (editor.input.reportValidity()) saveFile(`${form.elements.name.value.trim() || 'spider'}.yaml`, editor.input.value);
  }

  // They are disabled while the spider is behind the fields.
  const actions = h('fieldset.actions',
    h('button.primary', {id: 'start', type: 'submit'}, 'Run'), h('button', {id: 'download', type: 'button', onclick: download}, '↓ Download'));
  const form = h('form.card.source', {oninput: keep}, h('div.head', h('h2', 'Spider'), source), editor.element, outputChoices(server),
    h('div.actions', h('input.short', {name: 'name', placeholder: 'Job name', 'aria-label': 'Job name', autocomplete: 'off', spellcheck: 'false'}), actions),
    errorLine());
  onSubmit(form, async ({name, spider}, button) => {
    await submitJob(form, button, {name: name.trim(), spider});
    saved.clear();
  });

  main.classList.add('wide');
  main.append(h('h1.unseen', 'Spider builder'),
    h('div.picking', viewer.element, fields.element), h('div.halves.built', form, samples.element));
  editor.setText(state.spider);
  fields.draw();
  viewer.resume();
  update();
}
