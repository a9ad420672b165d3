/** The certificates and keys that were dropped, and the fields that name them. */
import { call } from "./builder/client";
import { diagnosticsOf, edit, fieldOf, filePart, itemsOf, withFields } from "./form";
import { state, update, type Credential } from "./state";

export const CERTIFICATE = "tls.cert";
export const KEY = "tls.key";
export const TRUST = "trust.operational";
export const BOOTSTRAP = "trust.bootstrap";
export const ACCOUNTS = "accounts.file";
export const REVOCATIONS = "tls.revocation_list";
export const ROLES = [CERTIFICATE, KEY, TRUST, BOOTSTRAP, REVOCATIONS, ACCOUNTS] as const;
const PUBLIC_KEYS = ["control.public_key"];

/** As builder.wasm matches them: a browser does not tell a file's folder. */
function refersTo(path: string, name: string): boolean {
  return path.split(/[/\\]/).pop() === name;
}

export function rolesOf(name: string): (typeof ROLES)[number][] {
  return ROLES.filter((key) => itemsOf(key).some((path) => refersTo(path, name)));
}

/** The files that are wanted. Whether clients need a CA or accounts is for the check to say. */
export function neededRoles(): (typeof ROLES)[number][] {
  const isWrong = (key: string) => diagnosticsOf(key).some(({ severity }) => severity === "error");
  const forClients = ([TRUST, ACCOUNTS] as const).filter((key) => state.fields[key] ?? isWrong(key));
  return [CERTIFICATE, KEY, ...forClients];
}

/** Whether a field names a file that has yet to be dropped. */
export function isAwaited(name: string): boolean {
  return rolesOf(name).length > 0 && !state.credentials.some((file) => file.name === name);
}

/** The fields that name this file and could hold a public key's digits in its place. */
export function fieldsAwaitingKey(name: string): string[] {
  return PUBLIC_KEYS.filter((key) => itemsOf(key).some((path) => refersTo(path, name)));
}

async function sort(fresh: Credential[]): Promise<void> {
  const parts = state.credentials.map((file) => filePart("file", file));
  const { result = [], diagnostics } = await call("sort", parts);
  const isSorted = (name: string) =>
    state.credentials.some((file) => file.sorted && file.name === name);
  const isFresh = (name: string) => fresh.some((file) => file.sorted && file.name === name);

  const changes = result.map(({ key, exclusive, files }) => {
    const named = itemsOf(key).filter((path) => !isSorted(path));
    const replaces = exclusive && files.some(isFresh);
    const joins = !exclusive || named.length === 0;
    const items = replaces ? files : [...named, ...(joins ? files.filter(isSorted) : [])];
    return [key, fieldOf(items)] as const;
  });
  edit({
    fields: withFields(Object.fromEntries(changes)),
    notices: [...state.notices, ...diagnostics],
  });
}

/** A file takes the place of an earlier one with its name. */
export async function addCredentials(files: Credential[]): Promise<void> {
  const newest = new Map([...state.credentials, ...files].map((file) => [file.name, file]));
  const isKept = (file: Credential) => newest.get(file.name) === file;
  update({ credentials: [...state.credentials, ...files].filter(isKept) });
  await sort(files);
}

export async function removeCredential(name: string): Promise<void> {
  const changes = ROLES.map(
    (key) => [key, fieldOf(itemsOf(key).filter((path) => !refersTo(path, name)))] as const,
  );
  update({
    credentials: state.credentials.filter((file) => file.name !== name),
    fields: withFields(Object.fromEntries(changes)),
  });
  await sort([]);
}

/** From now on, the files that are here stay where they are put. */
export function assignByHand(key: string, text: string | undefined): void {
  edit({
    credentials: state.credentials.map((file) => ({ ...file, sorted: false })),
    fields: withFields({ [key]: text }),
  });
}

/** A CA admits clients fully, or for provisioning, or not at all. */
export function setTrust(name: string, chosen?: typeof TRUST | typeof BOOTSTRAP): void {
  for (const key of [TRUST, BOOTSTRAP]) {
    const others = itemsOf(key).filter((path) => !refersTo(path, name));
    assignByHand(key, fieldOf(key === chosen ? [...others, name] : others));
  }
}
