const data = JSON.parse(byId('data').textContent);
const mostFailures = 20;

function unpack([strategy, tiling, status, reason, reproduce, vendor, approximate, time, spread]) {
  const text = number => data.texts[number];
  return {
    strategy: text(strategy), tiling: text(tiling), status: text(status), reason: text(reason),
    reproduce: text(reproduce), vendor, approximate, time: time || null, spread: time ? spread : null,
  };
}

const isFailure = ({status, vendor}) => !vendor && !['passed', 'unsupported', 'skipped', 'unverified'].includes(status);

const problems = data.problems.map(problem => {
  const candidates = problem.candidates.map(unpack);
  const [winner, vendor] = [candidates[problem.best], candidates[problem.vendor]];
  return {
    ...problem, winner, environment: data.environments[problem.environment], time: winner?.time,
    total: winner && winner.time * problem.count, speedUp: winner && vendor && vendor.time / winner.time,
    passed: candidates.filter(candidate => candidate.status === 'passed').length, failures: candidates.filter(isFailure),
    searched: `${problem.name} ${problem.line} ${winner?.strategy ?? ''}`.toLowerCase(),
  };
});

// The view lives in the address, so that a link can carry it.
const view = new URLSearchParams(location.hash.slice(1));

function change(settings) {
  for (const [name, value] of Object.entries(settings)) {
    view.set(name, value);
  }
  history.replaceState(null, '', `#${view}`);
  render();
}

const problemColumns = [
  {title: 'problem', value: problem => problem.name},
  {title: 'calls', value: problem => problem.count, format: String},
  {title: 'winner', value: problem => problem.winner?.strategy ?? '–'},
  {title: 'time', value: problem => problem.time, format: duration},
  {title: 'spread', value: problem => problem.winner?.spread, format: spread => percent(spread, 1)},
  {title: 'all calls', value: problem => problem.total, format: duration},
  {title: 'of floor', value: problem => problem.time && problem.floor && problem.floor / problem.time, format: percent},
  {title: 'vs vendor', value: problem => problem.speedUp, format: ratio => html('span', {class: ratio < 1 ? 'bad' : ''}, times(ratio))},
  {title: 'passed', value: problem => problem.passed, format: String},
  {title: 'failed', value: problem => problem.failures.length, format: count => html('span', {class: count ? 'bad' : 'quiet'}, count)},
];

function details(problem) {
  const candidates = problem.candidates.map(unpack)
    .sort((a, b) => isFailure(b) - isFailure(a) || (a.time ?? Infinity) - (b.time ?? Infinity) || 0);
  const timed = candidates.filter(candidate => candidate.time);
  const longest = timed.length && Math.min(timed.at(-1).time, 4 * timed[0].time);
  const columns = [
    {title: 'strategy', value: one => one.strategy + (one.approximate ? ' (approximate)' : '')},
    {title: 'tiling', value: one => html('code', {}, one.tiling.split(/(?<=,)/).map(part => [part, html('wbr', {})]))},
    {title: 'time', value: one => one.time, format: duration},
    {title: 'spread', value: one => one.spread, format: spread => percent(spread, 1)},
    {title: '', draw: one => one.time && meter(one, longest)},
    {title: 'status', draw: one => html('span', {class: isFailure(one) ? 'bad' : 'quiet'}, one.status, one.reason && `: ${one.reason}`)},
  ];
  const effects = [...grouped(timed, one => one.strategy)].map(([strategy, members]) => {
    const pictures = tunableEffects(members);
    return pictures.length ? figure(`How each tunable of ${strategy} moves the time`, html('div', {class: 'tunables'}, pictures)) : null;
  });
  return html('tr', {class: 'details'}, html('td', {colspan: problemColumns.length},
    html('code', {}, problem.line), effects, table(columns, candidates)));
}

function problemRow(problem) {
  const toggle = () => {
    const wasOpen = row.getAttribute('aria-expanded') === 'true';
    row.setAttribute('aria-expanded', !wasOpen);
    wasOpen ? row.nextSibling.remove() : row.after(details(problem));
  };
  const isOpen = view.get('open') === problem.name;
  const row = html('tr', {class: 'opens', 'aria-expanded': isOpen, ...pressable(toggle)}, cells(problemColumns, problem));
  return [row, isOpen ? details(problem) : null];
}

function problemTable(selected) {
  const sorter = problemColumns.find(column => column.title === view.get('sort'));
  const order = view.get('order') === 'descending' ? 'descending' : 'ascending';
  const compare = (a, b) => (a == null) - (b == null) ||
    (order === 'ascending' ? 1 : -1) * (sorter.format ? a - b : a.localeCompare(b, 'en', {numeric: true})) || 0;
  const sorted = sorter ? [...selected].sort((a, b) => compare(sorter.value(a), sorter.value(b))) : selected;
  const heading = column => ({
    'aria-sort': column === sorter ? order : 'none',
    ...pressable(() => change({sort: column.title, order: column === sorter && order === 'ascending' ? 'descending' : 'ascending'})),
  });
  return table(problemColumns, sorted, {row: problemRow, heading});
}

function summary(onDevice, device) {
  const timed = onDevice.filter(problem => problem.time);
  const total = sum(timed, problem => problem.total);
  const failed = sum(onDevice, problem => problem.failures.length);
  const tile = (value, caption, kind = '') => html('div', {}, html('b', {class: kind}, value), caption);
  return [
    html('div', {class: 'tiles'},
      tile(onDevice.length, `problems, ${sum(onDevice, problem => problem.count)} calls`),
      timed.length ? tile(duration(total), 'for all calls') : null,
      timed.length ? tile(percent(sum(timed, problem => problem.floor * problem.count) / total), 'of the floor, by calls') : null,
      tile(sum(onDevice, problem => problem.passed), 'candidates passed'),
      tile(failed, 'failed', failed ? 'bad' : '')),
    ...device.sentences.map(sentence => html('p', {}, sentence))];
}

function failureList(onDevice) {
  const all = onDevice.flatMap(problem => problem.failures.map(failure => ({problem, failure})));
  const entry = ({problem, failure}) => html('div', {},
    html('h3', {}, `${failure.status}: ${failure.strategy} ${failure.tiling} on ${problem.name}`),
    html('p', {}, failure.reason), failure.reproduce && html('pre', {}, failure.reproduce));
  const rest = html('button', {onclick: () => rest.replaceWith(fill(html('div', {}), {}, all.slice(mostFailures).map(entry)))},
    `Show the other ${all.length - mostFailures}`);
  return all.length ? [html('h2', {class: 'bad'}, 'Failures'), ...all.slice(0, mostFailures).map(entry), all.length > mostFailures && rest] : [];
}

const machineColumns = [
  {title: 'device', value: one => one.device},
  {title: 'threads or multiprocessors', value: one => one.multiprocessors, format: String},
  {title: 'driver', value: one => one.driver || '–'},
  {title: 'compiler', value: one => one.compiler},
  {title: 'timing', value: one => one.timing},
  {title: 'seed', value: one => one.seed},
  {title: 'GB/s', value: one => one.bytes, format: rate => brief(rate / 1e3)},
  {title: 'FMA TFLOP/s', value: one => one.fma, format: rate => brief(rate / 1e6)},
  {title: 'tensor TFLOP/s', value: one => one.tensor || null, format: rate => brief(rate / 1e6)},
];

function render() {
  const device = data.devices.find(one => one.name === view.get('device')) ??
    data.devices.find(one => one.sentences.length) ?? data.devices[0] ?? {name: '', sentences: ['The store holds no results.']};
  const onDevice = problems.filter(problem => problem.environment.device === device.name);
  const words = (view.get('filter') ?? '').toLowerCase().split(/\s+/);
  const kinds = new Map([['behind', problem => problem.speedUp < 1], ['failing', problem => problem.failures.length]]);
  const selected = onDevice.filter(kinds.get(view.get('show')) ?? Boolean)
    .filter(problem => words.every(word => problem.searched.includes(word)));
  byId('device').value = device.name;
  replace('summary', summary(onDevice, device));
  replace('failures', failureList(onDevice));
  replace('shown', `${selected.length} of ${onDevice.length}`);
  replace('charts', roofline(selected), speedUps(selected));
  replace('problems', problemTable(selected));
  replace('machines', table(machineColumns, data.environments.filter(one => one.device === device.name)));
}

replace('device', data.devices.map(({name}) => html('option', {value: name}, name)));
replace('version', `tiletune ${data.version}`);
for (const id of ['device', 'filter', 'show']) {
  byId(id).value = view.get(id) ?? '';
  byId(id).oninput = () => change({[id]: byId(id).value});
}
render();
