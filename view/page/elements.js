// Making and finding elements. Text only ever enters the page as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @returns {SVGElement}
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
function pick(selector, kind) {
  const element = document.querySelector(selector);
  if (element instanceof kind) return element;
  throw new Error(`the page lacks ${selector}`);
}

/**
 * @param {string} label
 * @param {() => void} act
 * @param {string} className
 * @returns {HTMLButtonElement}
 */
function button(label, act, className = "") {
  const element = make("button", className, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * @param {HTMLSelectElement} menu
 * @param {string[]} labels
 * @param {number} chosen
 */
function fillMenu(menu, labels, chosen) {
  menu.replaceChildren(...labels.map((label) => new Option(label, label)));
  menu.selectedIndex = chosen;
}

/**
 * Neighbouring numbers get hues that are far apart.
 * @template {HTMLElement | SVGElement} Kind
 * @param {Kind} element
 * @param {number} number
 * @returns {Kind}
 */
function tint(element, number) {
  element.style.setProperty("--hue", String((205 + number * 137.5) % 360));
  return element;
}
