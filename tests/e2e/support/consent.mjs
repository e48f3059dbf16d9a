// A canister that is no ledger, and says what a test tells it to about a call of `post` (ICRC-21).

import { IDL } from "@icp-sdk/core/candid";

import { NOTHING, stub } from "./stub.mjs";

const CONSENT_METHOD = "icrc21_canister_call_consent_message";
export const asksConsent = ({ method }) => method === CONSENT_METHOD;

const { Nat8, Null, Opt, Record, Text, Variant, Vec } = IDL;
const Metadata = Record({ language: Text });
const Request = Record({
  method: Text,
  arg: Vec(Nat8),
  user_preferences: Record({ metadata: Metadata, device_spec: Opt(Variant({ GenericDisplay: Null })) }),
});
const Response = Variant({
  Ok: Record({ consent_message: Variant({ GenericDisplayMessage: Text }), metadata: Metadata }),
  Err: Variant({ ConsentMessageUnavailable: Record({ description: Text }) }),
});

const CANDID = `
  type Metadata = record { language : text; utc_offset_minutes : opt int16 };
  type Preferences = record { metadata : Metadata; device_spec : opt variant { GenericDisplay; FieldsDisplay } };
  type Response = variant {
    Ok : record { consent_message : variant { GenericDisplayMessage : text }; metadata : Metadata };
    Err : variant { ConsentMessageUnavailable : record { description : text } };
  };
  service : {
    post : (record { note : text }) -> ();
    ${CONSENT_METHOD} : (record { method : text; arg : blob; user_preferences : Preferences }) -> (Response);
  }`;

export const saying = (words) =>
  IDL.encode([Response], [{ Ok: { consent_message: { GenericDisplayMessage: words }, metadata: { language: "en" } } }]);
export const unavailable = (description) => IDL.encode([Response], [{ Err: { ConsentMessageUnavailable: { description } } }]);

/** Without a `reply` the interface promises a consent message, and the module has no such method. */
export const consenting = (reply) =>
  stub({ candid: CANDID, updates: { post: NOTHING, ...(reply && { [CONSENT_METHOD]: reply }) } });

/** What a request that the proxy recorded asks about. */
export const consentRequestIn = ({ arg }) => IDL.decode([Request], arg)[0];
