// Creates a job from a form.

import {call} from './api.js';
import {h} from './dom.js';
import {ended, jobLink} from './format.js';
import {checkbox} from './forms.js';

export const outputChoices = server => server.outputs.length > 0 &&
  h('div.checks', h('b', 'Deliver to'), server.outputs.map(output => checkbox('outputs', output, false, output)));

// submitJob opens the new job's page. button is the value of the one that sent the form.
export async function submitJob(form, button, submission) {
  const choices = {outputs: new FormData(form).getAll('outputs'), start: button !== 'later', replace: button === 'replace'};
  const job = await call('POST', 'v1/jobs', {...submission, ...choices}).catch(problem => {
    if (problem.job) problem.view = nameInUse(problem);
    throw problem;
  });
  location.hash = jobLink(job.name);
}

function nameInUse({job, state, replaceable}) {
  return [
    'There is already a job named ', h('a', {href: jobLink(job)}, job), ended({state}) ? '. ' : `, and it is ${state}. `, 'Open it, or choose another name. ',
    replaceable && h('button', {id: 'replace', type: 'submit', value: 'replace'}, 'Run this as its next run'),
  ];
}
