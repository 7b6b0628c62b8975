// Elements are built from nodes and text, never from markup, so a name can be anything.

export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace what an element holds. Lists are flattened, and whatever is falsy is left out. */
export function refill(element, ...children) {
  element.replaceChildren(...children.flat(Number.POSITIVE_INFINITY).filter(Boolean));
}

export function button(label, onClick, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", onClick);
  return element;
}

/** A name that may go on to a new line between its words, as in snake_case or CamelCase. */
export function breakable(text) {
  return text
    .split(/(?<=[_/:])(?=\p{L})|(?<=\p{Ll}{3})(?=\p{Lu}\p{Ll})/u)
    .flatMap((part, i) => [i > 0 && html("wbr", {}), part]);
}

export function meter(share) {
  return html("span", { class: "meter", style: `--share: ${100 * share}%` });
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  refill(element, ...children);
  return element;
}
