// Numbers, times and ids as people read them.

const NUMBER = new Intl.NumberFormat("en");
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { weekday: "long", day: "numeric", month: "long" });
const DAY_AND_YEAR = new Intl.DateTimeFormat("en-GB", { dateStyle: "long" });

/** @param {number} value */
export const number = (value) => NUMBER.format(value);

/** @param {number} value @param {string} noun */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {string} id */
export const shortId = (id) => id.slice(0, 7);

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} timestamp */
export const clock = (timestamp) => CLOCK.format(new Date(timestamp));

/** @param {string} timestamp */
export function day(timestamp) {
  const [date, today, yesterday] = [new Date(timestamp), new Date(), new Date()];
  yesterday.setDate(today.getDate() - 1);
  if (date.toDateString() === today.toDateString()) return "Today";
  if (date.toDateString() === yesterday.toDateString()) return "Yesterday";
  return (date.getFullYear() === today.getFullYear() ? DAY : DAY_AND_YEAR).format(date);
}

/** @param {string} timestamp */
export const dayAndClock = (timestamp) => `${day(timestamp)}, ${clock(timestamp)}`;
