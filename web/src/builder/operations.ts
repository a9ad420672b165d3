/** What builder.wasm takes and answers. wasm-builder/operations.h is the other side. */

export type Bytes = Uint8Array<ArrayBuffer>;

export interface NamedFile {
  name: string;
  content: Bytes;
}

/** One argument of an operation. A label may repeat. */
export interface Part {
  label: string;
  name?: string;
  content: Bytes | string;
}

export interface Diagnostic {
  severity: "error" | "warning";
  file: string | null;
  line: number | null;
  key: string | null;
  text: string;
  /** Set by the page, on the few that are its own. */
  translated?: boolean;
}

export interface SchemaKey {
  name: string;
  section: string;
  input:
    | "number"
    | "boolean"
    | "choice"
    | "text"
    | "texts"
    | "tables"
    | "file"
    | "file or text"
    | "files"
    | "files or texts";
  format: string;
  help: string;
  default: string | number | boolean | string[] | null;
  bounds?: "value" | "bytes" | "items" | "ids";
  minimum?: number;
  maximum?: number;
  choices?: string[];
  required: boolean;
}

export interface Piece {
  kind: string;
  suits: string | null;
  subject?: string;
  issuer?: string;
  names?: string[];
  key_type?: string;
  not_after?: string;
  /** Of an accounts file, whose `names` are only the first few. */
  users?: number;
}

export interface Inspection {
  kind:
    | "credentials"
    | "configuration"
    | "template"
    | "checksums"
    | "signature"
    | "public key"
    | "signing key"
    | "unknown";
  pieces?: Piece[];
  /** It needs a passphrase. */
  locked?: boolean;
  /** The same without encryption, to be used in its place. */
  unlocked?: Bytes;
  public_key?: string;
}

export interface Identity {
  fingerprint: string;
  signer: string | null;
}

/** The text of a form's field, by the name of its key. A list has one item on each line. */
export type Fields = Record<string, string>;

export interface BootParts extends Identity {
  kernel: Bytes;
  slot: Bytes;
  network: {
    mode: "dhcp" | "static" | "auto";
    address: string | null;
    gateway: string | null;
    port: number;
  };
}

export interface Results {
  schema: { release: string; keys: SchemaKey[] };
  inspect: Inspection;
  sort: { key: string; exclusive: boolean; files: string[] }[];
  load: { fields: Fields; files: NamedFile[]; signed_blob?: Bytes };
  export: { toml: Bytes };
  check: Identity;
  pack: Identity & { image: Bytes };
  release: { tag: string; template: string };
  make_pki: { archive: Bytes; files: NamedFile[] };
  make_signing_key: { archive: Bytes; key: NamedFile };
  set_account: { file: NamedFile; empty: boolean };
  boot_parts: BootParts;
}

export type Operation = keyof Results;

/** There is a result unless one of the diagnostics is an error. */
export interface Reply<Name extends Operation> {
  result?: Results[Name];
  diagnostics: Diagnostic[];
}

export interface Request {
  id: number;
  moduleUrl: string;
  operation: Operation;
  parts: Part[];
}

export function failure(text: string): Diagnostic {
  return { severity: "error", file: null, line: null, key: null, text };
}
