// The pieces of a WebAssembly module, as nested arrays of bytes.

export const PAGE = 65_536;
export const Section = { CUSTOM: 0, TYPE: 1, IMPORT: 2, FUNCTION: 3, TABLE: 4, MEMORY: 5, EXPORT: 7, CODE: 10, DATA: 11 };
export const [FUNC_TYPE, I32, I32_CONST, CALL, END] = [0x60, 0x7f, 0x41, 0x10, 0x0b];

/** Each section is `[id, body]`. */
export const assemble = (sections) => Buffer.from([utf8("\0asm"), 1, 0, 0, 0, sections.map(([id, body]) => [id, sized(body)])].flat(Infinity));

export const utf8 = (value) => [...Buffer.from(value)];
export const string = (value) => sized(utf8(value));
export const list = (items) => [unsigned(items.length), items];
export const sized = (bytes) => list(bytes.flat(Infinity));

/** LEB128, of a number that is not negative. */
export const unsigned = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...unsigned(value >> 7)]);
export const signed = (value) => (value < 0x40 ? [value] : [(value & 0x7f) | 0x80, ...signed(value >> 7)]);
