// All text reaches the page as text nodes, and none as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) {
      node[name] = value;
    } else {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    node.append(child ?? '');
  }
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const byId = id => document.getElementById(id);
const replace = (id, ...children) => byId(id).replaceChildren(...children.flat().filter(Boolean));

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const brief = value => Number(value.toPrecision(3)).toLocaleString('en', {maximumSignificantDigits: 3});
const percent = (fraction, digits = 0) => `${(100 * fraction).toFixed(digits)}%`;
const times = ratio => `${ratio.toFixed(2)}×`;
const duration = us => us < 1e3 ? `${brief(us)} µs` : us < 1e6 ? `${brief(us / 1e3)} ms` : `${brief(us / 1e6)} s`;

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  }
  return groups;
}

// Makes a node answer to the keyboard as it does to the mouse.
const pressable = action => ({tabindex: 0, onclick: action, onkeydown: event => event.key === 'Enter' && action()});

// A column has a `title` and a `value`. One with `format` holds numbers, and one with `draw` a picture.
function cells(columns, item) {
  return columns.map(({value, format, draw}) => {
    const content = (draw ?? value)(item);
    return format ? html('td', {class: 'number'}, content == null ? '–' : format(content)) : html('td', {}, content);
  });
}

function table(columns, items, {row = item => html('tr', {}, cells(columns, item)), heading = () => ({})} = {}) {
  const body = html('tbody', {});
  let shown = 0;
  const showMore = () => {
    fill(body, {}, items.slice(shown, shown += 200).map(row));
    more.textContent = `Show more of the other ${items.length - shown}`;
    more.hidden = shown >= items.length;
  };
  const more = html('button', {onclick: showMore});
  showMore();
  const titles = columns.map(column => html('th', {class: column.format ? 'number' : '', ...heading(column)}, column.title));
  return html('div', {}, html('table', {}, html('thead', {}, html('tr', {}, titles)), body), more);
}

