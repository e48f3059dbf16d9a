// Replies that no honest server gives. Each takes the response to write, and the format that was due: "cbor" or "json".

import { gzipSync } from "node:zlib";

const MIB = 1024 * 1024;
const FILLER = Buffer.alloc(MIB, "1");
const OK = "HTTP/1.1 200 OK\r\n";
const CHUNKED = `${OK}transfer-encoding: chunked\r\n\r\n`;
/** A gibibyte of zeros. A gzip stream may have any number of members. */
const BOMB = Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(MIB))));

const hex = (digits) => Buffer.from(digits, "hex");
const result = (text) => `{"jsonrpc":"2.0","id":1,"result":${text}}`;
const body = (bodies, headers) => (outgoing, format) => outgoing.writeHead(200, headers).end(bodies[format]);
const either = (bytes, headers) => body({ cbor: bytes, json: bytes }, headers);
const bytes = (text) => ({ socket }) => socket.end(text);

/** Writes `start`, and then `piece` as fast as it is read, until the reader hangs up. */
const flood = (start, piece) => ({ socket }) => {
  const pour = () => socket.write(piece, (error) => error || pour());
  socket.write(start);
  pour();
};

/** The same, with a pause before each piece. */
const drip = (start, piece) => ({ socket }) => {
  const timer = setInterval(() => socket.write(piece), 20).unref();
  socket.once("close", () => clearInterval(timer)).write(start);
};

/** Those that are refused for their size. */
export const OVERSIZED = {
  "an endless body": flood(`${OK}\r\n`, FILLER),
  "a body that claims an exabyte": flood(`${OK}content-length: ${10n ** 18n}\r\n\r\n`, FILLER),
  "an endless error page": flood("HTTP/1.1 500 Oops\r\n\r\n", FILLER),
};

/** Those that break HTTP itself, which is how a lost reply looks. */
export const BROKEN = {
  "an endless header": flood(`${OK}x: `, FILLER),
  "no HTTP": bytes("\u0000\u001b[2J\r\n\r\n"),
  "a body cut short": bytes(`${OK}content-length: 100\r\n\r\n{`),
  "a chunk of an impossible size": bytes(`${CHUNKED}${"f".repeat(40)}\r\n`),
};

export const MALFORMED = {
  "an empty body": either(""),
  "noise": either(hex("ff00fe1b5b324ac328")),
  "a gzip bomb": either(BOMB, { "content-encoding": "gzip" }),
  "gzip that is not": either(hex("1f8b0800ffffffff"), { "content-encoding": "gzip" }),
  "deep nesting": body({ cbor: Buffer.concat([hex("a16178"), Buffer.alloc(MIB, 0x81)]), json: result("[".repeat(100_000) + "]".repeat(100_000)) }),
  "a huge number": body({ cbor: hex("a161789bffffffffffffffff"), json: result("9".repeat(100_000)) }),
  "a list for a map": body({ cbor: hex("83010203"), json: "[1,2,3]" }),
  "the other chain's format": body({ cbor: result('"0x1"'), json: hex("d9d9f7a0") }),
  "an error of the wrong type": body({ cbor: hex("a16673746174757307"), json: '{"id":1,"error":{"code":"x","message":7}}' }),
};

/** Those that never end, and never fall silent either. */
export const SLOW = {
  "a body that drips": drip(CHUNKED, "1\r\n \r\n"),
  "interim replies without end": drip("", "HTTP/1.1 102 Processing\r\n\r\n"),
};

/** Within the limit on bytes, and many times that once it is parsed. */
export const CROWDED = (outgoing, format) => {
  const count = 3 * MIB;
  const cbor = () => Buffer.concat([hex(`a161789a${count.toString(16).padStart(8, "0")}`), Buffer.alloc(count)]);
  outgoing.end(format === "cbor" ? cbor() : result(`[${'{"":0},'.repeat(2 * MIB)}0]`));
};
