/** Takes any files, has builder.wasm say what each is, and sends it where it belongs. */
import { call } from "./builder/client";
import type { Diagnostic, Inspection, NamedFile } from "./builder/operations";
import { addCredentials, fieldsAwaitingKey, isAwaited, rolesOf } from "./credentials";
import { edit, filePart, withFields } from "./form";
import { takeReleaseFile, takeReleaseKey } from "./release";
import { state, update, type Credential, type LockedFile } from "./state";
import { notice, text } from "./text";

const MAX_FILES = 256;
const MAX_DROP_MIB = 64;

interface Inspected extends NamedFile, Inspection {}

/** Each drop builds on the state that the one before it left. */
let queue = Promise.resolve();

function inTurn(work: () => Promise<void>): Promise<void> {
  return (queue = queue.then(work, work));
}

function report(diagnostics: Diagnostic[]): void {
  update({ notices: [...state.notices, ...diagnostics] });
}

async function inspect(file: NamedFile): Promise<Inspected[]> {
  const { result, diagnostics } = await call("inspect", [filePart("file", file)]);
  report(diagnostics);
  if (result?.unlocked) {
    return inspect({ name: file.name, content: result.unlocked });
  }
  return result ? [{ name: file.name, content: file.content, ...result }] : [];
}

/** Gives the files that it held. After an error the form stays as it was. */
async function loadConfiguration(file: NamedFile): Promise<Inspected[]> {
  const { result, diagnostics } = await call("load", [filePart("file", file)]);
  report(diagnostics.filter(({ severity }) => severity === "error"));
  if (!result) {
    return [];
  }
  edit({
    fields: result.fields,
    signedBlob: result.signed_blob,
    credentials: state.credentials.map((earlier) => ({ ...earlier, sorted: false })),
  });
  return (await Promise.all(result.files.map(inspect))).flat();
}

async function place(files: Inspected[], sorted: boolean): Promise<void> {
  const credentials: Credential[] = [];
  const hasRelease = files.some(({ kind }) => kind === "checksums");
  for (const { name, content, kind, pieces = [], locked, public_key: publicKey = "" } of files) {
    const others = state.locked.filter((file) => file.name !== name);
    update({ locked: locked ? [...others, { name, content, sorted }] : others });
    if (locked) {
      continue;
    }
    if (kind === "credentials") {
      const wasNamed = state.credentials.some((file) => file.name === name && !file.sorted);
      const staysPut = wasNamed && rolesOf(name).length > 0;
      credentials.push({ name, content, pieces, sorted: sorted && !staysPut });
    } else if (kind === "signing key") {
      edit({ signingKey: { name, content, publicKey } });
    } else if (kind === "public key" && fieldsAwaitingKey(name).length > 0) {
      const digits = fieldsAwaitingKey(name).map((key) => [key, publicKey] as const);
      edit({ fields: withFields(Object.fromEntries(digits)) });
    } else if (kind === "public key") {
      takeReleaseKey({ name, content, publicKey });
    } else if (kind === "checksums" || kind === "signature" || kind === "template") {
      takeReleaseFile(kind, { name, content });
    } else if (kind === "unknown" && !hasRelease) {
      report([notice(text("unknownFile"), name)]);
    }
  }
  await addCredentials(credentials);
}

/** What comes with a configuration, or was named by one, goes only where that says. */
async function take(files: NamedFile[]): Promise<void> {
  const inspected = (await Promise.all(files.map(inspect))).flat();
  const configurations = inspected.filter(({ kind }) => kind === "configuration");
  const [configuration, ...surplus] = configurations;
  report(surplus.map(({ name }) => notice(text("oneConfiguration"), name)));
  const held = configuration ? await loadConfiguration(configuration) : [];
  const sorted = !configuration && !files.some(({ name }) => isAwaited(name));
  await place([...inspected, ...held], sorted);
}

async function read(file: File): Promise<NamedFile[]> {
  try {
    return [{ name: file.name, content: new Uint8Array(await file.arrayBuffer()) }];
  } catch {
    report([notice(text("unreadable"), file.name)]);
    return [];
  }
}

export function takeDropped(files: File[]): Promise<void> {
  return inTurn(async () => {
    update({ notices: [] });
    const count = files.length + state.credentials.length + state.locked.length;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    if (count > MAX_FILES || size > MAX_DROP_MIB << 20) {
      return report([notice(text("tooMuch", { files: MAX_FILES, size: MAX_DROP_MIB }))]);
    }
    await take((await Promise.all(files.map(read))).flat());
  });
}

export function takeMade(files: NamedFile[]): Promise<void> {
  return inTurn(() => take(files));
}

export function unlock(file: LockedFile, passphrase: string): Promise<void> {
  return inTurn(async () => {
    const parts = [filePart("file", file), { label: "passphrase", content: passphrase }];
    const { result, diagnostics } = await call("inspect", parts);
    if (result?.unlocked) {
      return place(await inspect({ name: file.name, content: result.unlocked }), file.sorted);
    }
    const refused = { ...file, problem: diagnostics[0]?.text };
    update({ locked: state.locked.map((other) => (other.name === file.name ? refused : other)) });
  });
}
