import { set } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";

/** Outlines on a grid of 16 by 16. */
const PATHS = {
  diamond: "M8 1.8 14.2 8 8 14.2 1.8 8Z",
  bubble: "M4 2.5h8a2 2 0 0 1 2 2V9a2 2 0 0 1-2 2H7.5l-3 2.8V11H4a2 2 0 0 1-2-2V4.5a2 2 0 0 1 2-2Z",
  shield: "M8 1.6 13.4 3.5v4.3c0 3-2.2 5.4-5.4 6.6C4.8 13.2 2.6 10.8 2.6 7.8V3.5ZM8 5v3.2M8 10.7v.1",
  ring: "M8 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6Z",
  back: "M2.5 2.8v3.4h3.4M2.8 6.2A5.5 5.5 0 1 1 2.7 9.5",
  box: "M2 3h12v3H2ZM3 6v7h10V6M6.5 8.8h3",
  folder: "M2 3.5h4l1.5 1.8H14v7.2H2Z",
  branch: "M4.5 2v12M11.5 2v3c0 3-7 2.5-7 6",
  chevron: "m6 4 4 4-4 4",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = set(document.createElementNS(SVG, "svg"), { viewBox: "0 0 16 16", class: "icon", "aria-hidden": true });
  svg.append(set(document.createElementNS(SVG, "path"), { d: PATHS[name] }));
  return svg;
}
