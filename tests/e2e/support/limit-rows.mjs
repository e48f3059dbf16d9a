// The table in docs/reference/size-limits.md.

import { readFileSync } from "node:fs";

const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, minutes: 60 };
const page = readFileSync(new URL("../../../docs/reference/size-limits.md", import.meta.url), "utf8");

/** Each row's name and its first figure, in bytes, seconds or a plain count. Headings are left out. */
export const LIMIT_ROWS = [...page.matchAll(/^\| (?!\*\*|What \|)(.+?) \| ([\d,.]*) ?(\w*)/gm)].map(([, name, figure, unit]) => ({
  name,
  most: Number(figure.replaceAll(",", "")) * (UNITS[unit] ?? 1),
}));
