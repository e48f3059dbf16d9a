// Learns each secret that the tests give to chaingate, and finds it again in any usual encoding.

import { subscribe } from "node:diagnostics_channel";

/** Goes in any secret whose text a test may choose. */
export const MARKER = "hush7c1e94b0d26f";
/** A part of a secret is found if it has `WINDOW + STRIDE - 1` characters. A shorter secret is found whole. */
const [WINDOW, STRIDE] = [20, 4];
/** How DER announces the 32 private bytes of an Ed25519 or elliptic key. The rest of such a key is public. */
const BEFORE_SCALAR = Buffer.from([0x04, 0x20]);

const known = new Set();
/** Each maps text to the kind of secret that it gives away. */
const [windows, shorts] = [new Map(), new Map()];

/** The same origin, with a key in each place where providers put one. It suits a proxy: anvil itself takes no path. */
export const keyed = (origin) => `${origin.replace("//", `//user:${MARKER}@`)}/v2/${MARKER}?key=${MARKER}`;

/** `secret` is text or bytes. Tests need this only for a kind that `learnFrom` does not know. */
export function learn(kind, secret) {
  const bytes = Buffer.from(secret);
  // A key of all zeros, or a word, also turns up by chance.
  if (new Set(bytes).size < 8 || known.has(bytes.toString("hex"))) return;
  known.add(bytes.toString("hex"));
  for (const text of encodingsOf(bytes)) {
    if (text.length < WINDOW + STRIDE - 1) shorts.set(text, kind);
    else for (let at = 0; at + WINDOW <= text.length; at++) windows.set(text.slice(at, at + WINDOW), kind);
  }
}

/** Learns the secrets in a file or a variable, by its name and its form. */
export function learnFrom(name, content) {
  const text = decoded(Buffer.from(content)).replaceAll(/\\[rn]/g, "\n").trim();
  for (const [, body] of text.matchAll(/BEGIN [A-Z ]*PRIVATE KEY-----([\w+/=\s]+)-----END/g)) learn("PEM key", privatePart(Buffer.from(body, "base64")));
  for (const [, , body] of `${name}:${text}`.matchAll(/(api_?key|wallet)_?secret\W+?([a-z\d+/]{40,})/gi)) {
    const bytes = Buffer.from(body, "base64");
    // An Ed25519 one is no DER, but the seed and then the public key.
    learn("CDP secret", bytes.length === 64 ? bytes.subarray(0, 32) : privatePart(bytes));
  }
  const [, digits] = /^(?:0x)?([\da-f]{60,64})\w{0,2}$/i.exec(text) ?? [];
  if (digits) learn("EVM key", Buffer.from(digits, "hex"));
  if (["password", "token"].includes(name)) learn(name, text);
}

/** The kinds of secret in `bytes`. */
export function secretsIn(bytes) {
  const text = Buffer.from(bytes).toString("latin1");
  const kinds = new Set([...shorts].filter(([short]) => text.includes(short)).map(([, kind]) => kind));
  for (let at = 0; at + WINDOW <= text.length; at += STRIDE) kinds.add(windows.get(text.slice(at, at + WINDOW)));
  return [...kinds].filter(Boolean);
}

function encodingsOf(bytes) {
  const hex = bytes.toString("hex");
  // In a PEM file or a Basic header, a secret may start at any of a group's three bytes.
  const groups = [0, 1, 2].map((skipped) => bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3)));
  const base64 = groups.flatMap((group) => [group.toString("base64"), group.toString("base64url")]);
  return [bytes.toString("latin1"), hex, hex.toUpperCase(), `${BigInt(`0x${hex}`)}`, bytes.join(", "), bytes.join(","), ...base64];
}

function privatePart(der) {
  const at = der.indexOf(BEFORE_SCALAR);
  return at < 0 ? der : der.subarray(at + 2, at + 34);
}

function decoded(bytes) {
  if (bytes[0] === 0xfe && bytes[1] === 0xff && bytes.length % 2 === 0) bytes.swap16();
  return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8");
}

learn("marker", MARKER);

// Tokens are made as a test runs, and every stand-in that is sent one is a server in this process.
subscribe("http.server.request.start", ({ request: { headers } }) => {
  for (const header of [headers.authorization, headers["x-wallet-auth"]]) {
    // The start of a JWT is the same in all of them.
    const [, end] = /^(?!Basic ).*([\w-]{32})$/.exec(header ?? "") ?? [];
    if (end) learn("session token", end);
  }
});
