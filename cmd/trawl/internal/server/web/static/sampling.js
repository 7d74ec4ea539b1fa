// Runs a spider on a few pages, for a table of sample items.

const maxPages = 8;
// linksEach is how many links are followed from one page.
const linksEach = 5;

// sampleItems tries the start page, and then goes down its links to other parsers. It returns the
// findings of the pages together. post sends a request to the server.
export async function sampleItems(spider, post) {
  const all = {items: [], unmatched: [], pages: 0}, queue = [{}];
  while (queue.length > 0 && all.pages < maxPages) {
    const {url, parser, args} = queue.shift();
    // Only the start page must work.
    const found = await post('v1/try', {spider, url, parser, args}).catch(problem => url && problem.status === 422 ? undefined : Promise.reject(problem));
    all.pages++;
    if (!found) continue;
    all.items.push(...found.items.map(item => ({...item, url: found.url})));
    all.error ??= found.error;
    found.unmatched.forEach(miss => addMiss(all.unmatched, miss));
    queue.unshift(...found.requests.filter(next => next.method === 'GET' && !next.skip && next.parser !== found.parser).slice(0, linksEach));
  }
  // A page lists only the fields that it missed, so the other pages' items are counted here.
  for (const miss of all.unmatched) miss.tries = Math.max(miss.tries, all.items.filter(item => miss.field?.startsWith(`${item.type}.`)).length);
  return all;
}

function addMiss(misses, miss) {
  const same = misses.find(other => other.field === miss.field && other.rule === miss.rule);
  if (!same) return misses.push({unreadable: 0, ...miss});
  for (const count of ['misses', 'tries', 'unreadable']) same[count] += miss[count] ?? 0;
}
