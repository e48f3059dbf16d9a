// Assembles a canister whose replies are fixed bytes, for what no compiler will produce: any method
// name, any reply, and metadata that is hostile, untrue or missing.

import { IDL } from "@icp-sdk/core/candid";

import { CALL, END, FUNC_TYPE, I32, I32_CONST, PAGE, Section, assemble, list, signed, sized, string, unsigned, utf8 } from "./wasm.mjs";

/** The index of each import, and of its type. A method has the type of `msg_reply`. */
const [APPEND, REPLY] = [0, 1];
const IMPORTS = ["msg_reply_data_append", "msg_reply"];

export const NOTHING = IDL.encode([], []);
export const text = (value) => IDL.encode([IDL.Text], [value]);

/** `queries` and `updates` map each method's name to its reply. Without `candid` there is no metadata. */
export function stub({ candid, visibility = "public", queries = {}, updates = {}, acceptsUpdates = true }) {
  const methods = [
    ...Object.entries(queries).map(([method, reply]) => ({ exported: `canister_query ${method}`, reply })),
    ...Object.entries(updates).map(([method, reply]) => ({ exported: `canister_update ${method}`, reply })),
  ];
  if (!acceptsUpdates) methods.push({ exported: "canister_inspect_message", reply: Buffer.alloc(0) });
  const data = Buffer.concat(methods.map(({ reply }) => reply));

  let offset = 0;
  const bodies = methods.map(({ exported, reply: { length } }) => {
    const code = [I32_CONST, signed(offset), I32_CONST, signed(length), CALL, APPEND, CALL, REPLY, END];
    offset += length;
    return sized([list([]), exported === "canister_inspect_message" ? [END] : code]);
  });

  const sections = [
    [Section.TYPE, list([[FUNC_TYPE, list([I32, I32]), list([])], [FUNC_TYPE, list([]), list([])]])],
    [Section.IMPORT, list(IMPORTS.map((field, type) => [string("ic0"), string(field), 0, type]))],
    [Section.FUNCTION, list(methods.map(() => REPLY))],
    [Section.MEMORY, list([[0, unsigned(Math.ceil(data.length / PAGE))]])],
    [Section.EXPORT, list(methods.map(({ exported }, at) => [string(exported), 0, unsigned(IMPORTS.length + at)]))],
    [Section.CODE, list(bodies)],
    [Section.DATA, list([[0, I32_CONST, 0, END, sized([...data])]])],
  ];
  if (candid !== undefined) sections.push([Section.CUSTOM, [string(`icp:${visibility} candid:service`), utf8(candid)]]);
  return assemble(sections);
}
