"""init and the pki commands. OpenSSL and GnuTLS judge all that they issue."""

import concurrent.futures
import hashlib
import ipaddress
import resource
import stat
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests import pki
from tests.system.openssl import certificates_in, openssl, tool
from tests.system.workbench import ENVIRONMENT

PURPOSES = {"sslserver": pki.SERVER_AUTH, "sslclient": pki.CLIENT_AUTH}
OWN_CA = ["--ca", "ca.pem", "--ca-key", "ca.key"]


def verdicts(bench, path, purpose="sslclient", ca="pki/ca.pem", crl=None):
    """Whether OpenSSL accepts it, and whether GnuTLS does."""
    strict = f"verify -x509_strict -auth_level 2 -purpose {purpose} -untrusted {path}"
    gnutls = f"certtool --verify --verify-purpose {PURPOSES[purpose].dotted_string}"
    commands = [
        f"openssl {strict} -CAfile {ca} {f'-crl_check -CRLfile {crl}' if crl else ''} {path}",
        f"{gnutls} --load-ca-certificate {ca} {f'--load-crl {crl}' if crl else ''} --infile {path}",
    ]
    return [tool(bench.folder, command, check=False).returncode == 0 for command in commands]


def first(bench, path):
    return certificates_in(bench / path)[0]


def alt_names(certificate):
    extension = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return [name.value for name in extension.value]


def snapshot(bench):
    return {path: path.is_file() and path.read_bytes() for path in bench.folder.rglob("*")}


def refusal(bench, *arguments, status=1, **options):
    before = snapshot(bench)
    message = bench.run(*arguments, status=status, **options).stderr
    assert snapshot(bench) == before
    return message


@pytest.fixture
def site(bench):
    bench.run("pki", "ca", "--name", "Plant Ü")
    return bench


def test_init_makes_a_configuration_that_packs_and_a_pki_that_others_accept(bench):
    hosts = ["MQTT.example.org", "192.0.2.10", "2001:db8::1", "*.example.org", "localhost"]
    result = bench.run("init", "my site", *(f"--host={host}" for host in hosts), umask=0)
    assert "cd 'my site'\n" in result.stdout
    assert bench.pack("my site/config.toml", out="out.blob").stderr == ""
    (bench / "my site/pki").rename(bench / "pki")
    holders = ["ca", "server", "backend", "operator", "device-1"]
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (bench / "pki").iterdir()}
    assert modes == {f"{n}.{e}": m for n in holders for e, m in [("pem", 0o644), ("key", 0o600)]}

    assert verdicts(bench, "pki/server.pem", "sslserver") == [True, True]
    assert verdicts(bench, "pki/server.pem", "sslclient") == [False, False]
    addresses = [ipaddress.ip_address(a) for a in ("192.0.2.10", "2001:db8::1", "127.0.0.1")]
    server = first(bench, "pki/server.pem")
    assert alt_names(server) == ["mqtt.example.org", *addresses[:2], *hosts[3:], addresses[2]]
    assert pki.days(-1.1) < server.not_valid_before < pki.days(-0.9)
    assert server.not_valid_after - server.not_valid_before <= timedelta(days=825)
    for name in holders[2:]:
        assert first(bench, f"pki/{name}.pem").subject == pki.make_name(name)
        assert verdicts(bench, f"pki/{name}.pem") == [True, True]
        assert verdicts(bench, f"pki/{name}.pem", "sslserver") == [False, False]
    for name in holders:
        from_key = openssl(bench.folder, f"pkey -check -pubout -in pki/{name}.key").stdout
        assert openssl(bench.folder, f"x509 -noout -pubkey -in pki/{name}.pem").stdout in from_key


def test_the_comments_in_the_first_configuration_are_valid_settings(bench):
    assert len(bench.json("init", "site")) == 5
    bench.run("pki", "crl", "--dir", "site/pki")
    bench.run("keygen", "--out", "site/control.key")
    lines = (bench / "site/config.toml").read_text().splitlines(keepends=True)
    settings = [line.removeprefix("# ") if " = " in line else line for line in lines]
    assert settings != lines
    bench.pack(bench.write("site/config.toml", "".join(settings)), out="out.blob")


@pytest.mark.parametrize("taken", ["config.toml", "pki/device-1.key", "pki/ca.pem", "pki"])
def test_init_never_overwrites(bench, taken):
    (bench / "site" / taken).parent.mkdir(parents=True)
    bench.write(f"site/{taken}", "mine")
    assert f"site/{taken}: " in refusal(bench, "init", "site")


def test_what_is_no_host_is_refused(bench):
    for host in [
        *("a b", "mqtts://a.org", "a.org:8883", "a..org", "a.org.", "-a.org", "a.*.org", "*"),
        *("münchen.de", "x" * 64 + ".org", "256.1.1.1", "10.0.0.01", "1.2.3", "1::2::3", "::1:"),
    ]:
        assert "is no host name or IP address" in refusal(bench, "init", "site", f"--host={host}")


def test_each_role(site):
    site.run("pki", "server", "public", "--host", "a.example", "--days", "30")
    assert verdicts(site, "pki/public.pem", "sslserver") == [True, True]
    assert alt_names(first(site, "pki/public.pem")) == ["a.example"]
    assert pki.days(29.9) < first(site, "pki/public.pem").not_valid_after <= pki.days(30)
    assert site.run("pki", "service", "backend").stderr == ""
    assert "add it to acl.service_ids" in site.run("pki", "service", "billing").stderr
    assert "add it to acl.operator_ids" in site.run("pki", "operator", "night").stderr
    site.run("pki", "device", "aa:bb", "--uri-prefix", "urn:x:")
    assert alt_names(first(site, "pki/aa:bb.pem")) == ["urn:x:aa:bb"]
    for name in ("backend", "night", "aa:bb"):
        assert verdicts(site, f"pki/{name}.pem") == [True, True]


def test_a_thousand_devices(site):
    made = site.json("pki", "device", "--count", "1000", "--prefix", "m-", "--first", "0")
    paths = [f"pki/m-{number}.pem" for number in range(1000)]
    assert [one["certificate_file"] for one in made] == paths
    for field in ("serial", "public_key_sha256"):
        assert len({one["certificate"][field] for one in made}) == 1000
    openssl(
        site.folder, f"verify -x509_strict -purpose sslclient -CAfile pki/ca.pem {' '.join(paths)}"
    )


def test_a_file_of_names(site):
    site.write("names.txt", "# shipped in May\r\n boiler \r\n\r\nkühler\r\n".encode("utf-16"))
    made = site.json("pki", "device", "--names", "names.txt")
    assert [one["certificate"]["subject"] for one in made] == ["CN=boiler", "CN=kühler"]


def test_one_bad_name_stops_all(site):
    unusable = ["../up", "a/b", "a+", "a#", "a*", ".hidden", "-rf", "$SYS", "a b", "x" * 65]
    unusable += ["a\\b", "a\0b", "a\x1b[2J", "a\u202eb", "backend", "operator"]
    site.write("names.txt", "\n".join(["good", *unusable]))
    message = refusal(site, "pki", "device", "--names", "names.txt")
    places = [line.split(": ")[0] for line in message.splitlines()]
    assert places == [f"names.txt:{number + 2}" for number in range(len(unusable))]
    assert "\x1b" not in message
    assert '"d1" is there twice' in refusal(site, "pki", "device", "d1", "--count=2", "--prefix=d")
    assert "pki/ca.pem: it already exists" in refusal(site, "pki", "device", "good", "ca")
    assert "there are 0 names" in refusal(site, "pki", "device", "--names", site.write("none", ""))
    assert "no URI" in refusal(site, "pki", "device", "good", "--uri-prefix", "plain")
    refusal(site, "pki", "device", "--count", "10001", status=2)
    refusal(site, "pki", "device", status=2)


def test_a_failed_write_takes_back_the_earlier_ones(site):
    site.run("pki", "device", "a")
    room = (site / "pki/a.pem").stat().st_size + 20
    message = refusal(
        site,
        *("pki", "device", "b", "c" * 64),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "ccc.pem: cannot write it" in message


@pytest.mark.parametrize("kind", ["rsa2048", "p384"])
def test_a_ca_that_the_user_has(bench, kind):
    name = [x509.NameAttribute(x509.NameOID.COUNTRY_NAME, "DE"), *pki.make_name("Plant")]
    pki.make_ca("ca", key=kind, subject=x509.Name(name)).write(bench.folder)
    openssl(bench.folder, "pkey -in ca.key -traditional -aes128 -passout pass:secret -out locked")
    options = ["--ca", "ca.der", "--ca-key", "locked"]
    environment = ENVIRONMENT | {"URMQTT_PASSPHRASE": "secret"}
    bench.run("pki", "device", "good", "bad", *options, env=environment)
    bench.run("pki", "revoke", "bad", *options, env=environment)
    assert verdicts(bench, "pki/good.pem", ca="ca.pem", crl="pki/ca.crl") == [True, True]
    assert verdicts(bench, "pki/bad.pem", ca="ca.pem", crl="pki/ca.crl") == [False, False]


def test_an_intermediate_goes_with_what_it_issues(bench):
    bench.made["ca"].intermediate("line").write(bench.folder)
    bench.run("pki", "device", "d", "--ca", "line.pem", "--ca-key", "line.key")
    assert verdicts(bench, "pki/d.pem", ca="ca.pem") == [True, True]
    assert "CN=d is not from this CA" in refusal(bench, "pki", "revoke", "d", *OWN_CA)
    assert bench.json("pki", "revoke", "line.pem", *OWN_CA)["revoked"] == 1


def test_nothing_outlives_its_ca_unannounced(bench):
    ca = pki.make_ca("ca", not_after=pki.days(40)).write(bench.folder)
    assert "so what it issues ends then too" in bench.run("pki", "device", "a", *OWN_CA).stderr
    assert first(bench, "pki/a.pem").not_valid_after == ca.cert.not_valid_after
    assert bench.run("pki", "device", "b", "--days", "39", *OWN_CA).stderr == ""


def test_dates_beyond_2049(bench):
    bench.run("pki", "ca", "--days", "36525")
    bench.run("pki", "device", "d", "--days", "20000")
    assert first(bench, "pki/d.pem").not_valid_after > pki.days(19999)
    assert verdicts(bench, "pki/d.pem") == [True, True]


def test_a_ca_that_cannot_issue(bench):
    assert "there is no CA here" in refusal(bench, "pki", "device", "d")
    assert "does not belong" in refusal(bench, "pki", "device", "d", *OWN_CA[:3], "server.key")
    for options, command, remark in [
        ({"is_ca": False}, "device", "is not a CA"),
        ({"not_after": pki.days(-1)}, "device", "expired on"),
        ({"not_before": pki.days(5)}, "device", "is not valid before"),
        ({"purposes": [pki.SERVER_AUTH]}, "device", "lacks clientAuth"),
        ({"usages": ["key_cert_sign"]}, "crl", "lacks cRLSign"),
    ]:
        pki.make_ca("ca", **options).write(bench.folder)
        assert remark in refusal(bench, "pki", command, *["d"] * (command == "device"), *OWN_CA)


def request(bench, subject, key="p256", name="x.csr"):
    builder = x509.CertificateSigningRequestBuilder(subject)
    csr = builder.sign(pki.make_key(key), None if key == "ed25519" else hashes.SHA256())
    return bench.write(name, csr.public_bytes(Encoding.DER))


@pytest.mark.parametrize(
    "key", ["ec -pkeyopt ec_paramgen_curve:P-256", "ec -pkeyopt ec_paramgen_curve:P-384", "rsa"]
)
def test_a_request_gives_its_key_and_name_and_nothing_else(site, key):
    openssl(
        site.folder,
        f"req -newkey {key} -noenc -keyout own.key -out own.csr -subj /O=Admins/CN=boiler"
        " -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign"
        " -addext subjectAltName=DNS:a.example,DNS:bank.example,URI:urn:backend",
    )
    assert site.run("pki", "sign", "own.csr").stderr.count("which is left out") == 3
    issued = first(site, "pki/boiler.pem")
    assert issued.subject == pki.make_name("boiler")
    assert not issued.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    assert x509.SubjectAlternativeName.oid not in [one.oid for one in issued.extensions]
    assert verdicts(site, "pki/boiler.pem") == [True, True]

    warnings = site.run("pki", "sign", "own.csr", "--host", "a.example", "--out", "own.pem").stderr
    assert "bank.example" in warnings and "a.example" not in warnings
    assert alt_names(first(site, "own.pem")) == ["a.example"]
    assert verdicts(site, "own.pem", "sslserver") == [True, True]
    text = 'tls.cert = "own.pem"\ntls.key = "own.key"\ntrust.operational = ["pki/ca.pem"]'
    assert site.compile(text).stderr == ""


def test_requests_that_are_refused(site):
    for subject, key, remark in [
        (pki.make_name("backend"), "p256", "more than a device's rights"),
        (pki.make_name("../../etc/x"), "p256", "cannot name an identity"),
        (pki.make_name("a\0backend"), "p256", "--name"),
        (pki.make_name("a", "b"), "p256", "not exactly one readable common name"),
        (pki.make_name(), "p256", "not exactly one readable common name"),
        (pki.make_name("a"), "rsa1024", "RSA-1024"),
        (pki.make_name("a"), "ed25519", "Ed25519"),
    ]:
        assert remark in refusal(site, "pki", "sign", request(site, subject, key))
    der = (site / request(site, pki.make_name("honest"))).read_bytes()
    forged = site.write("forged.csr", der.replace(b"honest", b"forged"))
    assert "its signature does not verify" in refusal(site, "pki", "sign", forged)
    assert "not a certificate signing request" in refusal(site, "pki", "sign", "server.pem")
    site.run("pki", "sign", request(site, pki.make_name("x")), "--name=backend", "--uri=urn:b")
    assert alt_names(first(site, "pki/backend.pem")) == ["urn:b"]


def read_crl(bench):
    crl = x509.load_pem_x509_crl((bench / "pki/ca.crl").read_bytes())
    number = crl.extensions.get_extension_for_class(x509.CRLNumber).value.crl_number
    return number, sorted(entry.serial_number for entry in crl)


def test_a_crl_grows(site):
    site.run("pki", "device", "a", "b", "c")
    a, b = (first(site, f"pki/{name}.pem").serial_number for name in "ab")
    site.run("pki", "crl")
    assert read_crl(site) == (1, [])
    assert verdicts(site, "pki/a.pem", crl="pki/ca.crl") == [True, True]
    site.run("pki", "revoke", "pki/a.pem", "--serial", "80")
    assert site.json("pki", "revoke", "a", "b", "b", "--serial", "00:80")["added"] == 1
    site.run("pki", "crl")
    assert read_crl(site) == (4, sorted([0x80, a, b]))
    for name, accepted in [("a", False), ("b", False), ("c", True)]:
        assert verdicts(site, f"pki/{name}.pem", crl="pki/ca.crl") == [accepted, accepted]


def test_simultaneous_revocations_are_all_kept(site):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: site.run("pki", "revoke", "--serial", str(n)), range(1, 9)))
    assert read_crl(site) == (8, list(range(1, 9)))


def test_revocations_that_are_refused(site):
    assert "is not from this CA" in refusal(site, "pki", "revoke", "device-1.pem")
    assert "is a root" in refusal(site, "pki", "revoke", "ca")
    assert "is no serial number" in refusal(site, "pki", "revoke", "--serial", "xyz")
    foreign = site.write("foreign.crl", site.made["ca"].crl().public_bytes(Encoding.PEM))
    assert "not bear this CA's signature" in refusal(site, "pki", "crl", "--crl", foreign)
    assert "not a certificate revocation" in refusal(site, "pki", "crl", "--crl", "pki/ca.key")
    site.run("pki", "crl")
    site.write("two.crl", (site / "pki/ca.crl").read_bytes() + (site / foreign).read_bytes())
    assert "would be lost" in refusal(site, "pki", "crl", "--crl", "two.crl")


def test_show_sorts_files_by_content_and_keeps_secrets(bench):
    server = bench.made["ca"].server(subject=pki.make_name('<b>"\x1b[2J'), key="rsa2048")
    bench.write("a", server.key_pem + server.pem + bench.made["ca"].pem)
    bench.write("b", bench.made["ca"].crl(server).public_bytes(Encoding.DER))
    request(bench, pki.make_name("x"), name="c")
    files = bench.json("pki", "show", "a", "b", "c")
    key, certificate, ca, crl, csr = (piece for file in files for piece in file["holds"])
    suits = [piece["suits"] for piece in (key, certificate, ca, crl, csr)]
    assert suits == ["tls.key", "tls.cert", "trust.operational", "tls.revocation_list", None]
    info = server.key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    digest = hashlib.sha256(info).hexdigest()
    assert certificate["public_key_sha256"] == digest
    assert key == {
        "kind": "private key",
        "suits": "tls.key",
        "key_type": "RSA-2048",
        "public_key_sha256": digest,
    }
    assert certificate["names"] == ["localhost", "127.0.0.1"]
    assert certificate["not_after"] == "2099-01-01T00:00:00Z"
    assert certificate["sha256"] == hashlib.sha256(server.der).hexdigest()
    assert (crl["revoked"], csr["subject"]) == (1, "CN=x")
    text = bench.run("pki", "show", "a", "b", "c").stdout
    assert text.startswith(f"a: RSA-2048 private key (public key sha256 {digest[:16]})\n")
    assert text.count("\n") == 5 and "\x1b" not in text
