// @ts-check
// Asking the person's authenticator, and posting to the page that this tab shows.

/** Tells this tab from any other that knows the URL. */
const TAB = crypto.randomUUID();

/** @type {(path: string, request?: RequestInit) => Promise<Response>} */
export async function post(path, request = {}) {
  const reply = await fetch(location.pathname + path, { method: "POST", ...request, headers: { "chaingate-tab": TAB, ...request.headers } });
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

const challenge = async () => (await post("/challenge")).json();

/** @type {(asked: Promise<Credential | null>) => Promise<string>} */
async function answerTo(asked) {
  const credential = await asked.catch(() => null);
  if (!credential) throw new Error("No passkey answered. Try again.");
  return JSON.stringify(credential);
}

export const assertion = async () => answerTo(navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(await challenge()) }));

export const registration = async () => answerTo(navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(await challenge()) }));
