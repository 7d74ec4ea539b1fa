// The form that starts a crawl.

import {latestOnly} from './api.js';
import {h, render} from './dom.js';
import {draft, fillForm, readForm} from './draft.js';
import {spiderEditor} from './editor.js';
import {checkbox, errorLine, field, inWords, onSubmit} from './forms.js';
import {limitFields, limitNames} from './limits.js';
import {tabList} from './parts.js';
import {outputChoices, submitJob} from './submit.js';

const example = `name: shops
start: [https://example.com/shops]
parsers:
  list:
    follow:
      - css: a[rel=next]
    items:
      - type: shop
        each: .shop
        fields:
          name: h2
          price: {css: .price, as: float}`;

const scopes = {'': 'default', host: 'the same hosts', prefix: 'the same folders', domain: 'the same domains', any: 'anywhere'};

// The fields of a submission that are checkboxes, with their labels.
const urlOptions = {sitemap: 'Add the URLs in sitemaps', markdown: 'Keep the main text, as Markdown', pdf: 'Add the text of PDFs'};
const moreOptions = {
  render: 'Run scripts in Chromium', scroll: 'Scroll to the end of each page', incremental: 'Fetch only what has changed since the last run',
  dedupe: 'Leave out duplicate pages', accumulate: 'Keep the items of earlier runs',
};

const checkboxes = options => h('div.checks', Object.entries(options).map(([name, label]) => checkbox(name, label)));

export function newCrawl(main, server) {
  document.title = 'New crawl · trawl';
  const saved = draft('new'), post = latestOnly();
  const editor = spiderEditor({placeholder: example, onEdit: check});
  const [maxPages, ...moreLimits] = limitFields(server);
  const sources = {
    urls: h('fieldset', h('label', 'Start URLs',
      h('textarea', {name: 'urls', rows: 4, required: true, placeholder: 'https://example.com/', spellcheck: 'false'}),
      h('small', 'One on each line. Every page gives an item with its title.')), checkboxes(urlOptions)),
    spider: h('fieldset', editor.element),
  };
  const head = h('div.head');
  const form = h('form.card.new', {oninput: keep}, head, Object.values(sources),
    h('div.fields', field('name', 'Name', 'chosen for you'), field('depth', 'Depth', 'no limit'), maxPages),
    h('details', h('summary', 'More settings'),
      h('div.fields', moreLimits, h('label', 'Scope', h('select', {name: 'scope'}, Object.entries(scopes).map(([value, label]) => h('option', {value}, label))))),
      checkboxes(moreOptions)),
    outputChoices(server),
    h('div.actions', h('button.primary', {id: 'start', type: 'submit'}, 'Start'), h('button', {id: 'create', type: 'submit', value: 'later'}, 'Create without starting')),
    errorLine());

  function keep() {
    saved.save({source: sources.urls.hidden ? 'spider' : 'urls', values: readForm(form)});
  }

  function choose(source) {
    for (const [name, fieldset] of Object.entries(sources)) fieldset.hidden = fieldset.disabled = name !== source;
    render(head, tabList({urls: 'From URLs', spider: 'From a spider'}, source, choose));
    keep();
  }

  function check() {
    const spider = editor.input.value;
    if (!spider.trim()) return editor.showValid();
    post('v1/check', {spider}).then(({name}) => editor.showValid(`No mistakes. The job would be named ${name}.`), editor.showProblem);
  }

  onSubmit(form, async (values, button) => {
    const submission = submissionOf(values);
    await submitJob(form, button, submission).catch(problem => {
      const [, line] = /^urls\[(\d+)\]/.exec(problem.field) ?? [];
      if (line) problem.view = inWords(problem, submission.urls[line]);
      if (problem.mistakes) {
        editor.showProblem(problem);
        problem.view = 'The spider has mistakes. They are listed under it.';
      }
      throw problem;
    });
    saved.clear();
  });

  const {source = 'urls', values} = saved.load() ?? {};
  main.append(h('h1.narrow', 'New crawl'), form);
  fillForm(form, values);
  form.querySelector('details').open = [...form.querySelectorAll('details [name]')].some(input => input.type === 'checkbox' ? input.checked : input.value);
  choose(source);
  check();
  sources[source].querySelector('textarea').focus();
}

function submissionOf(values) {
  return {
    name: values.name.trim(), urls: values.urls?.split('\n').map(url => url.trim()).filter(Boolean), spider: values.spider, scope: values.scope,
    limits: Object.fromEntries(['depth', ...limitNames].map(name => [name, values[name].trim()]).filter(([, text]) => text)),
    ...Object.fromEntries(Object.keys({...urlOptions, ...moreOptions}).filter(name => name in values).map(name => [name, true])),
  };
}
