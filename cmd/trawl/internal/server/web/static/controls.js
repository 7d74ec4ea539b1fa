// What can be done to a job. The server says which actions its state allows.

import {call, jobPath} from './api.js';
import {ask, tell} from './dialog.js';
import {h} from './dom.js';
import {capital, ended, jobLink, plural} from './format.js';
import {editLimits} from './limits.js';

const doubleClickTime = 500;

// jobControls calls changed when an action has begun or ended. Its refusal is why the last one failed.
export function jobControls(name, server, changed) {
  const path = jobPath(name), post = action => call('POST', `${path}/${action}`);
  let pending, lastClick = -Infinity;
  const controls = {refusal: undefined, buttons, publishButton};

  // The second half of a double click would hit the button that has replaced the first.
  function isSecondClick({detail, timeStamp}) {
    const second = detail > 1 || detail === 1 && timeStamp - lastClick < doubleClickTime;
    lastClick = timeStamp;
    return second;
  }

  async function act(action) {
    if (pending === action) return;
    [controls.refusal, pending] = [undefined, action];
    const refusal = await post(action).then(() => undefined, problem => problem);
    pending = undefined;
    controls.refusal = refusal;
    await changed();
  }

  // A disabled button would lose the focus.
  const button = (action, kind, label = capital(action), press = () => act(action)) =>
    h('button', {id: action, class: kind, 'aria-disabled': pending === action && 'true', onclick: event => isSecondClick(event) || press()}, label);

  const confirm = (action, title, text, danger = true) => () =>
    ask({title, verb: capital(action), danger, body: h('p', text), submit: () => post(action).then(changed)});

  function retryButton({counts}) {
    if (counts.queued === 0) return button('retry', '', 'Retry failed pages');
    return button('retry', '', 'Retry and continue', confirm('retry', `Continue ${name}?`,
      `This fetches the ${plural(counts.failed, 'failed page')} again. It also crawls the ${plural(counts.queued, 'page')} that the stop left queued, ` +
      'and all that they lead to. If the run then passes the quality gate, it is published.', false));
  }

  function publishButton() {
    return button('publish', 'risky', 'Publish anyway', confirm('publish', `Publish ${name}?`,
      'This run failed the quality gate. Its items replace those in the outputs, and later runs are compared with it.'));
  }

  function deleteButton(details) {
    if (details.file) {
      return button('delete', 'risky', 'Delete', () => tell(`${name} cannot be deleted here`,
        h('p', 'The server runs it from ', h('code', details.file), '. Start the server without that file, and then delete the job.')));
    }
    return button('delete', 'risky', 'Delete', () => ask({
      title: `Delete ${name}?`, verb: 'Delete', danger: true, submit: () => call('DELETE', path).then(() => location.hash = '#/'),
      body: h('p', 'Its schedule, runs and items are removed from the store. What it has delivered to outputs stays.'),
    }));
  }

  function buttons(job, details) {
    const can = action => details.actions.includes(action);
    return [
      can('pause') && !can('resume') && button('pause'),
      can('resume') && button('resume', 'primary'),
      can('start') && !can('resume') && button('start', 'primary', ended(job) ? 'Run again' : 'Start'),
      h('a.button', {id: 'spider', href: jobLink(name, 'spider')}, 'Spider'),
      details.origin !== 'command' && button('limits', '', 'Limits', () => editLimits(path, details, server, changed)),
      can('retry') && job.counts.failed > 0 && retryButton(job),
      can('stop') && job.state !== 'created' && button('stop', 'risky', 'Stop', confirm('stop', `Stop ${name}?`,
        'The run ends and is not published. Its items stay here, and “Run again” starts from the beginning. To continue later, pause it instead.')),
      (can('delete') || details.file && can('start')) && deleteButton(details),
    ];
  }

  return controls;
}
