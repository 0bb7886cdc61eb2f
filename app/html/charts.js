const mostDots = 3000;
const mostBars = 20;

// Maps values, with some room around them, to positions from `start` to `end`.
function logScale(values, start, end, room = 1.5) {
  const low = Math.log(values.reduce((a, b) => Math.min(a, b)) / room);
  const high = Math.log(values.reduce((a, b) => Math.max(a, b)) * room);
  const scale = value => start + (end - start) * (Math.log(value) - low) / (high - low);
  [scale.least, scale.most] = [Math.exp(low), Math.exp(high)];
  const decades = (high - low) / Math.LN10;
  const steps = decades > 3 ? [1] : decades > 0.9 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 3, 4, 5, 7];
  scale.ticks = Array.from({length: 30}, (_, power) => steps.map(step => step * 10 ** (power - 15))).flat()
    .filter(tick => tick >= scale.least && tick <= scale.most);
  return scale;
}

const canvas = (width, height, label, ...parts) =>
  svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label}, parts);
const label = (x, y, anchor, text) => svg('text', {x, y, 'text-anchor': anchor, dy: '.35em'}, text);
const line = (x1, y1, x2, y2, kind) => svg('line', {x1, y1, x2, y2, class: kind});
const dot = (cx, cy, colour, tip) =>
  svg('circle', {cx, cy, r: 4, fill: `var(--${colour}, var(--quiet))`}, svg('title', {}, tip));
const figure = (title, picture) => html('div', {}, html('h3', {}, title), picture);

function roofline(problems) {
  const points = problems.filter(problem => problem.time).sort((a, b) => b.total - a.total).slice(0, mostDots);
  const ceilings = points[0]?.environment;
  if (!ceilings?.bytes) {
    return null;
  }
  // Rates are in flops a microsecond, and shown in GFLOP/s.
  const intensity = problem => problem.flops / problem.bytes;
  const rate = problem => problem.flops / problem.time / 1e3;
  const bandwidth = ceilings.bytes / 1e3;
  const peaks = [['FMA units', ceilings.fma / 1e3], ['tensor cores', ceilings.tensor / 1e3]].filter(([, peak]) => peak);
  const x = logScale([...points.map(intensity), ...peaks.map(([, peak]) => peak / bandwidth)], 56, 550, 2);
  const y = logScale([...points.map(rate), ...peaks.map(([, peak]) => peak), x.least * bandwidth], 290, 24);
  const roof = ([name, peak]) => [
    svg('polyline', {
      class: 'guide',
      points: [[x.least, x.least * bandwidth], [peak / bandwidth, peak], [x.most, peak]].map(([a, b]) => [x(a), y(b)]),
    }),
    label(548, y(peak) - 9, 'end', `${name}, ${brief(peak)}`)];
  const legend = [...grouped(points, problem => problem.op).keys()].sort()
    .map((op, index) => [dot(64 + 90 * index, 10, op, op), label(73 + 90 * index, 10, 'start', op)]);
  return figure('Roofline, in GFLOP/s', canvas(560, 330, 'Roofline',
    x.ticks.map(tick => [line(x(tick), 24, x(tick), 290, 'grid'), label(x(tick), 302, 'middle', brief(tick))]),
    y.ticks.map(tick => [line(56, y(tick), 550, y(tick), 'grid'), label(50, y(tick), 'end', brief(tick))]),
    label(303, 320, 'middle', `flops for each byte; the slope is ${brief(bandwidth)} GB/s`), peaks.map(roof), legend,
    points.map(problem => dot(x(intensity(problem)), y(rate(problem)), problem.op,
      `${problem.name}: ${brief(rate(problem))} GFLOP/s`))));
}

function speedUps(problems) {
  const all = problems.filter(problem => problem.speedUp).sort((a, b) => b.speedUp - a.speedUp);
  if (all.length === 0) {
    return null;
  }
  const isCut = all.length > mostBars;
  const shown = isCut ? [...all.slice(0, mostBars / 2), ...all.slice(-mostBars / 2)] : all;
  const x = logScale([1, ...shown.map(problem => problem.speedUp)], 190, 510, 1.1);
  const pitch = Math.min(320 / shown.length, 26);
  const bar = ({name, speedUp}, index) => {
    const middle = 6 + pitch * (index + 0.5);
    const [left, right] = [x(1), x(speedUp)].sort((a, b) => a - b);
    return svg('g', {}, svg('title', {}, name),
      label(182, middle, 'end', name.length > 28 ? `${name.slice(0, 27)}…` : name),
      svg('rect', {
        x: left, y: middle - pitch * 0.35, width: right - left, height: pitch * 0.7,
        fill: speedUp < 1 ? 'var(--bad)' : 'var(--good)',
      }),
      label(right + 5, middle, 'start', times(speedUp)));
  };
  return figure(`Speed-up over the vendor library${isCut ? `: the best and worst of ${all.length}` : ''}`,
    canvas(560, 330, 'Speed-ups', shown.map(bar), line(x(1), 4, x(1), 8 + pitch * shown.length, 'guide')));
}

// A candidate's time as a bar, and its spread as a whisker.
function meter(candidate, longest) {
  const width = time => Math.min(140 * time / longest, 140);
  const reach = candidate.time * candidate.spread / 2;
  return svg('svg', {class: 'meter', viewBox: '0 0 140 10', 'aria-hidden': true},
    svg('rect', {width: width(candidate.time), height: 10, opacity: 0.45, fill: `var(--${candidate.vendor ? 'quiet' : 'good'})`}),
    line(width(candidate.time - reach), 5, width(candidate.time + reach), 5, 'guide'));
}

// For each tunable that one strategy's candidates differ in: all times by its value, and a line through the best.
function tunableEffects(candidates) {
  const settings = candidates.flatMap(candidate => candidate.tiling.split(',').map(setting => {
    const [name, value] = setting.includes('=') ? setting.split('=') : ['tiling', setting];
    return {name, value, candidate};
  }));
  const y = logScale(candidates.map(candidate => candidate.time), 88, 8, 1.05);
  const fastest = candidates[0].time;
  return [...grouped(settings, setting => setting.name)].flatMap(([name, ofTunable]) => {
    const values = [...grouped(ofTunable, setting => setting.value)].sort(([a], [b]) => a - b);
    const x = index => 44 + 160 * (index + 0.5) / values.length;
    const bests = values.map(([, members], index) => [x(index), y(members[0].candidate.time)]);
    return values.length < 2 ? [] : canvas(210, 124, name,
      [fastest, candidates.at(-1).time].map(time => [line(44, y(time), 204, y(time), 'grid'), label(40, y(time), 'end', times(time / fastest))]),
      svg('polyline', {class: 'guide', points: bests}), label(124, 115, 'middle', name),
      values.map(([value, members], index) => [label(x(index), 100, 'middle', value),
        members.map(({candidate}) => dot(x(index), y(candidate.time), 'good', `${candidate.tiling}: ${duration(candidate.time)}`))]));
  });
}

