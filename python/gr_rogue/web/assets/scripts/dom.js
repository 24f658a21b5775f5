// Describes elements as data, and brings the document into line with a description by changing only
// what differs. So a refresh keeps the focus, the scroll position and whatever is being typed.
// Text only ever becomes text nodes and attribute values: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** Describe an element, as in `h("a.button", {href, onclick}, "text", child)`. Properties are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const hasProperties = rest[0]?.constructor === Object;
  const properties = { ...(hasProperties ? rest.shift() : {}) };
  properties.class = [...classes, properties.class].flat().filter(Boolean).join(" ") || null;
  return new Description(tag, properties, rest);
}

class Description {
  constructor(tag, { key, ...properties }, children) {
    Object.assign(this, { tag, key, properties, children });
  }
}

let depth = 0;

/** Whether an event comes from a change to the document, and not from the operator. */
export const isRendering = () => depth > 0;

/** Make `children` the contents of `parent`. A child with a `key` keeps its element wherever it moves. */
export function render(parent, ...children) {
  depth++;
  try {
    reconcile(parent, children);
  } finally {
    depth--;
  }
}

function reconcile(parent, children) {
  const spare = new Map([...parent.childNodes].map((node) => [described.get(node)?.identity, node]));
  const nodes = [];
  // A child that is left out still holds its place, so that its siblings keep theirs.
  children.forEach((group, place) => {
    [group].flat(Infinity).forEach((child, index) => {
      if (child == null || child === false) return;
      const identity = `${child.tag} ${child.key === undefined ? `${place}.${index}` : `=${child.key}`}`;
      const node = spare.get(identity) ?? create(parent, child);
      spare.delete(identity);
      update(node, child, identity);
      nodes.push(node);
    });
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  arrange(parent, nodes);
}

function create(parent, child) {
  if (!(child instanceof Description)) return document.createTextNode("");
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, child, identity) {
  const earlier = described.get(node)?.child;
  if (child === earlier) return;
  described.set(node, { identity, child });
  const before = earlier?.properties ?? {};
  if (!(child instanceof Description)) {
    node.data = child;
    return;
  }
  for (const name in { ...before, ...child.properties }) {
    const value = child.properties[name];
    if (value !== before[name] || name === "checked") assign(node, name, value, before[name]);
  }
  reconcile(node, child.children);
}

function assign(node, name, value, before) {
  if (name.startsWith("on") || name === "checked" || name === "indeterminate") {
    node[name] = value ?? null;
  } else if (name === "style") {
    // The content security policy forbids the attribute, but not the object.
    for (const key in { ...before, ...value }) node.style.setProperty(key, value?.[key] ?? null);
  } else if (name === "value" && node.tagName === "INPUT") {
    const isBeingEdited = node === document.activeElement && node.value !== node.defaultValue;
    node.defaultValue = value ?? "";
    if (!isBeingEdited && node.value !== node.defaultValue) node.value = node.defaultValue;
  } else if (value == null || (value === false && !name.startsWith("aria-"))) {
    node.removeAttribute(name);
  } else {
    node.setAttribute(name, value);
  }
}

// Moving an element takes the focus from it, so the others are moved around the one that has it.
function arrange(parent, nodes) {
  let next = null;
  for (const node of nodes.toReversed()) {
    const isInPlace = node.parentNode === parent && node.nextSibling === next;
    if (!isInPlace && !node.contains(document.activeElement)) parent.insertBefore(node, next);
    next = node;
  }
}
