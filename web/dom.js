// Building elements. Every string becomes a text node, with its hidden characters spelled out.

/** @typedef {Node | string | false | null | undefined} Child */

/** Controls, bidi overrides, line separators and zero-width characters. Joiners and tabs are left to work. */
const HIDDEN = /((?![\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;
/** @type {Record<string, string>} */
const SHORT_FORMS = { "\n": "\\n", "\r": "\\r" };

/** @param {string} character */
const spell = (character) =>
  SHORT_FORMS[character] ?? `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** For a place that takes no elements, such as an attribute. @param {string} text */
export const spelledOut = (text) =>
  text
    .split(HIDDEN)
    .map((part, index) => (index % 2 ? `<${spell(part)}>` : part))
    .join("");

/** @param {Child} child @returns {(Node | string)[]} */
function nodesOf(child) {
  if (typeof child !== "string") return child ? [child] : [];
  return child.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const mark = element("span", "hidden-character");
    mark.textContent = spell(part);
    return mark;
  });
}

/** @template {Element} E @param {E} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap(nodesOf));
  return parent;
}

/** @template {Element} E @param {E} target @param {Record<string, string | number | boolean>} attributes */
export function set(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, spelledOut(String(value)));
  return target;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} [classes] @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, classes = "", ...children) {
  const created = document.createElement(tag);
  if (classes) created.className = classes;
  return fill(created, ...children);
}

/** @param {string} classes @param {() => void} onClick @param {Child[]} children */
export function button(classes, onClick, ...children) {
  const created = set(element("button", classes, ...children), { type: "button" });
  created.addEventListener("click", onClick);
  return created;
}

/** Unlike a disabled button, it keeps the focus. @param {HTMLElement} target @param {boolean} isDisabled */
export const disable = (target, isDisabled) => set(target, { "aria-disabled": isDisabled });

/** @template {HTMLElement} E @param {string} id @param {new () => E} type */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** @param {string} id */
export const part = (id) => find(id, HTMLElement);
