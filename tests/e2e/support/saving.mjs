// The ways in which editors and shells save a text file, and in which people paste an id.

const crlf = (text) => text.replaceAll("\n", "\r\n");
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

/** Each gives the bytes of `text`. */
export const SAVED = {
  "a byte-order mark": (text) => `\uFEFF${text}`,
  CRLF: crlf,
  "UTF-16 and CRLF, as PowerShell writes": (text) => utf16(crlf(text)),
  "big-endian UTF-16": (text) => utf16(text).swap16(),
  "blanks after every line": (text) => text.replaceAll("\n", " \t\n"),
  "empty lines at the end": (text) => `${text}\n\r\n`,
  "no last line end": (text) => text.trimEnd(),
};

export const ACCENTED_FOLDER = "Zoë's clés (copie 2)";

export const PASTED = {
  "in upper case": (id) => id.toUpperCase().replace(/^0X/, "0x"),
  "in upper case from the first character": (id) => id.toUpperCase(),
  "with blanks around it": (id) => ` ${id}\t `,
  "with a no-break space and a line end": (id) => `\u00A0${id}\r\n`,
};
