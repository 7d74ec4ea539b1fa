// The page that repairs a job's spider: the change, and the evidence for it.

import {call, get, jobPath} from './api.js';
import {diffView, howToApply, saveDiffButton} from './diff.js';
import {h, render} from './dom.js';
import {jobLink, number, plural, sentence} from './format.js';
import {errorLine, inWords, onSubmit} from './forms.js';
import {card, jobHeading, link, table, valueCell} from './parts.js';

export function repairPage(main, name) {
  document.title = `${name} · repair · trawl`;
  const body = h('div.stack');
  const back = h('a.button', {href: jobLink(name)}, 'Back to the job'), edit = h('a.button', {href: jobLink(name, 'spider')}, 'Open the spider');

  async function repair() {
    render(body, message('Checking the spider', 'trawl fetches some pages of the last published run again, and looks for the same values. The job does not change.',
      h('progress', {'aria-label': 'Checking'})));
    try {
      const [details, report] = await Promise.all([get(`${jobPath(name)}/details`), call('POST', 'v1/repair', {job: name})]);
      body.replaceChildren();
      render(body, outcome(report, details), report.problems.length > 0 && problemsCard(report.problems), report.fixes.map(evidenceCard));
    } catch (problem) {
      if (!('detail' in problem)) throw problem;
      render(body, message('The spider could not be checked', inWords(problem), h('div.actions', h('button', {id: 'again', onclick: repair}, 'Try again'), edit, back)));
    }
  }

  function outcome(report, details) {
    const compared = [`${plural(report.pages, 'page')} compared with run ${report.run}.`, ...report.notes.map(sentence)].join(' ');
    if (report.problems.length > 0) {
      const next = report.fixes.length > 0 ? ` Fix or remove what could not be repaired, and then choose Repair again to apply the ${plural(report.fixes.length, 'other change')}.` : '';
      return message('The spider cannot be repaired automatically', compared + next, h('div.actions', edit, back));
    }
    if (report.fixes.length === 0) {
      return message('No rule is broken', `${compared} If the site really has fewer items now, publish the run anyway.`, h('div.actions', back, edit));
    }
    const form = h('form.card.outcome', h('h2', `${plural(report.fixes.length, 'rule')} can be repaired`), h('p.muted', compared), diffView(report.diff),
      report.spider ?
        h('div.actions', h('button.primary', {id: 'apply-and-run', type: 'submit', value: 'run'}, 'Apply and run again'), h('button', {id: 'apply', type: 'submit'}, 'Apply'), back) :
        [howToApply(name, details.file), h('div.actions', saveDiffButton(name, report.diff), back)],
      errorLine());
    onSubmit(form, async (_, button) => {
      await call('PUT', `${jobPath(name)}/spider`, {spider: report.spider});
      if (button === 'run') await call('POST', `${jobPath(name)}/start`);
      location.hash = jobLink(name, button !== 'run' && 'spider');
    });
    return form;
  }

  main.append(h('div.title', jobHeading(name, 'Repair')), body);
  repair();
}

const message = (title, text, more) => h('section.card.outcome', {role: 'status'}, h('h2', title), h('p.muted', text), more);

const problemsCard = problems => card('What could not be repaired', '', problems.map(({rule, line, message: text, url}) =>
  h('p.note', h('b', rule), h('span.faint', ` line ${line}: `), sentence(text), url && [' See ', link(url)])));

function evidenceCard({rule, line, fault, new: repaired, evidence: e}) {
  const without = e.checked - e.same - e.changed;
  const results = [`${number(e.same)} as in the last run`, e.changed > 0 && `${number(e.changed)} with a changed value`, without > 0 && `${number(without)} without`];
  return card(rule, `line ${line}`,
    h('p.note', `The old rule ${fault}. The new one is `, h('code', repaired), '.'),
    h('p.note.muted', `Learned from ${plural(e.learned, e.unit)}, and checked on ${number(e.checked)} more: ${results.filter(Boolean).join(', ')}.`),
    table([
      ['Last run', sample => valueCell(sample.last_run), 'data'], ['Old rule', sample => valueCell(sample.old_rule), 'data'],
      ['New rule', sample => h('b', valueCell(sample.new_rule)), 'data'], ['Page', sample => link(sample.url), 'long'],
    ], e.samples ?? [], 'evidence'));
}
