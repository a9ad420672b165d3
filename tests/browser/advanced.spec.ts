/** The advanced view. */
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { cli, expect, expectAsPacked, own, shell, test, threeFiles } from "./fixtures";

const ELABORATE = String.raw`name = "Zürich \"2\""
boot.menu_timeout_s = 0x10
tls.cert = "pki/server.pem"
tls.key = 'pki/server.key'
tls.revocation_list = ["01:ab", "ff"]
trust.operational = ["pki/ca.pem"]
[network]
mode = "auto"
address = "192.0.2.10/24"
gateway = "192.0.2.1"
[acl]
operator_ids = []
device_publish = ["a/{id}/#", "b/+"]
[limits]
max_retained_bytes = 1_099_511_627_776
`;

test.beforeEach(async ({ builder }) => {
  writeFileSync(own("elaborate.toml"), ELABORATE);
  await builder.open();
  await builder.showAdvanced();
});

test("every key of the schema is there with its help, and can be found", async ({ page }) => {
  const { keys } = JSON.parse(cli("schema")) as { keys: { name: string; help: string }[] };
  const labels = page.locator(".keys label:visible");
  expect((await labels.allTextContents()).sort()).toEqual(keys.map(({ name }) => name).sort());
  const helps = (await page.locator(".keys .help").allTextContents()).join();
  expect(keys.filter(({ help }) => !helps.includes(help))).toEqual([]);

  await page.getByRole("searchbox").fill("Small MODEMS");
  await expect(labels).toHaveText(["tls.max_record_size"]);
  await page.getByRole("searchbox").fill("xyzzy");
  await expect(page.getByText("No setting matches.")).toBeVisible();
});

test("an error stands beside its field, and both views edit one state", async ({ builder }) => {
  const { page } = builder;
  const port = builder.field("network.mqtt_tls_port");
  await builder.drop(...threeFiles());
  await builder.field("network.mode").selectOption("auto");
  await builder.field("network.address").fill("192.0.2.10/24");
  for (const typed of ['1\nname = "x"', "-1", "70000"]) {
    await port.fill(typed);
    await expect(port).toHaveAccessibleDescription(/1 to 65535/);
  }
  await expect(port).toHaveAccessibleDescription(/70000 is out of bounds/);
  await expect(port).toHaveAttribute("aria-invalid", "true");
  await expect(builder.downloadButton).toBeDisabled();

  await page.locator("#view-simple").click();
  await expect(page.getByRole("radio", { name: "DHCP, then fixed" })).toBeChecked();
  await expect(builder.field("network.address")).toHaveValue("192.0.2.10/24");
  await builder.field("name").fill("shared");
  await page.getByRole("button", { name: "network.mqtt_tls_port" }).click();
  await expect(port).toBeFocused();
  await expect(builder.field("name")).toHaveValue("shared");
  await port.fill("");
  await expect(builder.downloadButton).toBeEnabled();
});

test("TOML comes in before its files, and goes out with the same meaning", async ({ builder }) => {
  const { page } = builder;
  const chooser = page.waitForEvent("filechooser");
  await page.locator("#import").click();
  await (await chooser).setFiles(own("elaborate.toml"));
  await expect(builder.field("tls.key")).toHaveAccessibleDescription(/pki\/server.key is missing/);
  await expect(builder.field("acl.device_publish")).toHaveValue("a/{id}/#\nb/+");
  cli("init", own("stranger"));
  copyFileSync(own("stranger/pki/ca.pem"), own("stranger.pem"));
  await builder.drop(...threeFiles(), own("stranger.pem"));
  expectAsPacked(await builder.download(), own("elaborate.toml"));

  await builder.field("acl.service_ids").fill("one\n\ntwo*\n");
  const image = await builder.download();
  expectAsPacked(image, own("elaborate.toml"), "--set", 'acl.service_ids=["one", "two*"]');
  copyFileSync(await builder.download(page.locator("#export")), own("exported.toml"));
  expectAsPacked(image, own("exported.toml"));
});

test("a dropped public key fills the field that names it", async ({ builder }) => {
  cli("keygen", "--out", own("control.key"));
  const control = '[control]\npublic_key = "control.pub"\nservice_ids = ["operator"]\n';
  writeFileSync(own("controlled.toml"), ELABORATE + control);
  await builder.drop(own("controlled.toml"), ...threeFiles());
  await expect(builder.field("control.public_key")).toHaveValue("control.pub");
  await expect(builder.downloadButton).toBeDisabled();
  await builder.drop(own("control.pub"));
  await expect(builder.field("control.public_key")).toHaveValue(/^\w{64}$/);
  expectAsPacked(await builder.download(), own("controlled.toml"));
});

test("TOML with a mistake names its line, and changes nothing", async ({ builder }) => {
  await builder.field("name").fill("kept");
  writeFileSync(own("typo.toml"), 'name = "lost"\n[network]\nmdoe = "auto"\nmtu = "big"\n');
  await builder.drop(own("typo.toml"));
  await expect(builder.notices).toContainText(/typo\.toml:3: .*mode/);
  await expect(builder.notices).toContainText("typo.toml:4: network.mtu");
  await expect(builder.field("name")).toHaveValue("kept");
});

test("an earlier ISO keeps its signature until it is renewed", async ({ builder, page }) => {
  cli("keygen", "--out", own("ops.key"));
  cli("pack", own("elaborate.toml"), "--sign", own("ops.key"), "--out", own("earlier.iso"));
  await builder.drop(own("earlier.iso"));
  await expect(builder.field("name")).toHaveValue('Zürich "2"');
  expectAsPacked(await builder.download(), own("earlier.iso"));

  shell(`openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=new -CA pki/ca.pem -CAkey pki/ca.key \
    -addext basicConstraints=CA:false -addext subjectAltName=DNS:new.example -days 400 \
    -keyout new.key -out new.pem`);
  await builder.drop(own("new.pem"), own("new.key"));
  await expect(page.locator("#problems")).toContainText("signature does not cover this change");
  const renewal = ["--set", `tls.cert=${own("new.pem")}`, "--set", `tls.key=${own("new.key")}`];
  expectAsPacked(await builder.download(), own("earlier.iso"), "--unsigned", ...renewal);

  const damaged = readFileSync(own("earlier.iso"));
  damaged.write("X", damaged.indexOf("Zürich"));
  writeFileSync(own("damaged.iso"), damaged);
  await builder.drop(own("damaged.iso"));
  await expect(builder.notices).toContainText("damaged.iso: the image is damaged");
});

test("a new key and a dropped one sign as the command line does", async ({ builder, page }) => {
  await builder.drop(...threeFiles());
  const archive = await builder.download(page.getByRole("button", { name: "Create a key" }));
  shell(`unzip '${archive}'; minisign -S -s signing.key -m config.toml
    minisign -V -p signing.pub -m config.toml`);
  await expect(page.locator("#signer")).toHaveText(/^\w{64}$/);
  expectAsPacked(await builder.download(), own("config.toml"), "--sign", own("signing.key"));

  shell("openssl genpkey -algorithm ed25519 -out ops.pem");
  await builder.drop(own("ops.pem"));
  await expect(page.locator("#signing")).toContainText("ops.pem");
  expectAsPacked(await builder.download(), own("config.toml"), "--sign", own("ops.pem"));

  await page.locator("#signing").getByRole("button", { name: "Remove" }).click();
  await expect(page.locator("#signer")).toBeHidden();
  expectAsPacked(await builder.download(), own("config.toml"));
});

test("minisign's own key opens with its password", async ({ builder, page }) => {
  shell("printf 'sesame\\nsesame\\n' | minisign -G -s ops.key -p ops.pub");
  await builder.drop(own("ops.key"), ...threeFiles());
  await page.getByLabel("Passphrase").fill("sesame");
  await page.keyboard.press("Enter");
  await expect(page.locator("#signer")).toHaveText(/^\w{64}$/);
  cli("verify", await builder.download(), "--pubkey", own("ops.pub"));
});
