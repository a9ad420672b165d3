#include "cfgformat/revocation.h"
#include "kernel/tls/chain.h"
#include "kernel/tls/identity.h"
#include "tests/unit/fixture.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

static uint8_t why_room[2048];
static struct writer why;
static struct chain_policy policy = {.now = 1800000000};

static struct certificate parsed(const char *name)
{
    struct certificate certificate;
    assert_true(certificate_parse(fixture_certificate(name), &certificate));
    return certificate;
}

static size_t parse_all(const char *names, struct certificate *certificates)
{
    struct config_list list = fixture_certificates(names);
    for (size_t i = 0; i < list.count; i++) {
        assert_true(certificate_parse(list.items[i], &certificates[i]));
    }
    return list.count;
}

static void check(const char *sent_names, const char *trusted_names, enum chain_verdict expected,
                  const char *reason)
{
    static struct certificate anchors[CHAIN_MAX_CERTIFICATES];
    struct certificate sent[CHAIN_MAX_CERTIFICATES];
    policy.anchors = anchors;
    policy.anchor_count = parse_all(trusted_names, anchors);
    why = writer_of(BUFFER_OF(why_room));
    enum chain_verdict verdict =
        chain_verify(&policy, sent, parse_all(sent_names, sent), &(struct chain_path){0}, &why);
    if (expected == CHAIN_VALID) {
        assert_bytes_equal(writer_bytes(&why), BYTES(""));
    } else {
        assert_mentions(writer_bytes(&why), reason);
    }
    assert_int_equal(verdict, expected);
}

#define admits(sent, trusted) check(sent, trusted, CHAIN_VALID, NULL)

TEST(the_view_shows_each_field)
{
    struct certificate server = parsed("server");
    struct certificate ca = parsed("ca");
    assert_int_equal(server.version, 3);
    assert_int_equal(server.not_before, 1577836800);
    assert_int_equal(server.not_after, 4070908800);
    assert_int_equal(public_key_bits(&server.key), 256);
    assert_bytes_equal(server.common_name.content, BYTES("server"));
    assert_bytes_equal(server.alt_names, BYTES("\x82\x09localhost\x87\x04\x7f\0\0\x01"));
    assert_int_equal(server.authority_key_id.size, 20);
    assert_bytes_equal(server.authority_key_id, ca.subject_key_id);
    assert_int_equal(server.purposes, PURPOSE_SERVER);
    assert_int_equal(ca.key_usage, KEY_USAGE_CERTIFICATE_SIGN | KEY_USAGE_CRL_SIGN);
    assert_true(ca.is_ca && !server.is_ca && ca.path_length == PATH_LENGTH_ANY);
    assert_bytes_equal(parsed("numbered").serial, HEX("008001"));
    assert_true(certificate_is_signed_by(&server, &ca));
    assert_false(certificate_is_signed_by(&ca, &server));
}

TEST(no_change_of_one_byte_leaves_a_certificate_signed)
{
    struct bytes original = fixture_certificate("device-1");
    struct certificate ca = parsed("ca");
    for (size_t i = 0; i < original.size; i++) {
        uint8_t room[1024];
        bytes_copy(room, original);
        room[i] ^= 1 << i % 8;
        struct certificate changed;
        assert_false(certificate_parse(bytes_at(room, original.size), &changed) &&
                     certificate_is_signed_by(&changed, &ca));
        assert_false(certificate_parse(bytes_head(original, i), &changed));
    }
}

TEST(an_extension_may_not_come_twice)
{
    uint8_t room[1024];
    struct bytes original = fixture_certificate("unknown-extension");
    bytes_copy(room, original);
    uint8_t *unknown = memmem(room, original.size, "\x06\x09\x2b\x06\x01\x04\x01\x86", 8);
    struct certificate certificate;
    bytes_copy(unknown, HEX("0603551d20 0408 3006 300406022a03"));
    assert_true(certificate_parse(bytes_at(room, original.size), &certificate));
    bytes_copy(unknown, HEX("0603551d13 0408 3006 0101ff020105"));
    assert_false(certificate_parse(bytes_at(room, original.size), &certificate));
}

TEST(leaves_are_judged_by_key_signature_and_purpose)
{
    static const char *const good[] = {"device-1",         "p384",        "rsa2048",
                                       "critical-purpose", "any-purpose", "bare",
                                       "unknown-extension"};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        admits(good[i], "foreign ca");
    }
    check("rsa1024", "ca", CHAIN_UNSUITABLE, "the key is RSA-1024");
    check("p521", "ca", CHAIN_UNSUITABLE, "the key is P-521");
    check("ed25519", "ca", CHAIN_UNSUITABLE, "the key is Ed25519");
    check("sha1", "ca", CHAIN_UNSUITABLE, "it is signed with SHA-1");
    check("server", "ca", CHAIN_UNSUITABLE, "extendedKeyUsage lacks clientAuth");
    check("agreement-only", "ca", CHAIN_UNSUITABLE, "keyUsage lacks digitalSignature");
    check("unknown-critical", "ca", CHAIN_UNSUITABLE, "extension (1.3.6.1.4.1.99999.1)");
}

TEST(a_stranger_is_told_apart_from_a_namesake)
{
    const char *reason = "its issuer CN=foreign is not in trust.operational";
    check("under-foreign", "ca", CHAIN_UNKNOWN_ISSUER, reason);
    check("under-foreign foreign", "ca", CHAIN_UNKNOWN_ISSUER, reason);
    check("under-namesake namesake", "ca", CHAIN_UNKNOWN_ISSUER, "has another key than the CA");
    admits("under-namesake", "ca namesake");
    admits("device-1", "namesake ca");
}

TEST(key_identifiers_are_only_a_hint)
{
    struct certificate ca = parsed("ca");
    struct certificate sent[] = {parsed("under-namesake"), parsed("namesake")};
    sent[0].authority_key_id = sent[1].authority_key_id = ca.subject_key_id;
    sent[1].subject_key_id = ca.subject_key_id;
    struct chain_policy trusting_ca = {&ca, 1, .now = policy.now};
    why = writer_counting();
    assert_int_equal(chain_verify(&trusting_ca, sent, 2, &(struct chain_path){0}, &why),
                     CHAIN_UNKNOWN_ISSUER);
}

TEST(intermediates_are_sent_in_any_order_or_configured)
{
    admits("under-intermediate intermediate", "ca");
    admits("under-intermediate", "intermediate");
    admits("under-second ca foreign intermediate second", "ca");
    admits("under-no-usage no-usage", "ca");
    admits("under-sha1-root sha1-root", "sha1-root");
    check("under-intermediate", "ca", CHAIN_UNKNOWN_ISSUER, "its issuer CN=intermediate is not");
    check("under-second second", "ca", CHAIN_UNKNOWN_ISSUER, "CA CN=second: its issuer CN=inter");
    check("device-1", "intermediate", CHAIN_UNKNOWN_ISSUER, "CN=urMQTT test CA is not in");
}

TEST(an_issuer_needs_the_right_to_issue)
{
    admits("under-last last", "ca");
    check("under-beyond-last beyond-last last", "ca", CHAIN_UNSUITABLE, "CN=last: its path length");
    check("under-beyond-last beyond-last", "last", CHAIN_UNSUITABLE, "allows 0 CAs below it");
    check("under-not-a-ca not-a-ca", "ca", CHAIN_UNSUITABLE, "CA CN=not-a-ca: it is not a CA");
    check("under-no-signing no-signing", "ca", CHAIN_UNSUITABLE, "lacks keyCertSign");
    check("under-servers-only servers-only", "ca", CHAIN_UNSUITABLE, "lacks clientAuth");
    check("under-constrained constrained", "ca", CHAIN_UNSUITABLE, "(2.5.29.30)");
    check("under-weak-key weak-key", "ca", CHAIN_UNSUITABLE, "CN=weak-key: the key is RSA-1024");
    check("under-weak-signature weak-signature", "ca", CHAIN_UNSUITABLE,
          "CA CN=weak-signature: it is signed with SHA-1");
}

static bool has_table(const char *name)
{
    struct certificate certificate = parsed(name);
    return key_tables_find(policy.tables, &certificate.key) != NULL;
}

TEST(only_a_ca_that_has_vouched_gets_a_table_and_no_verdict_changes)
{
    static struct rig rig;
    rig_init(&rig, 1 << 20);
    policy.tables = key_tables_create(&rig.heap, 3);
    check("under-namesake namesake", "ca", CHAIN_UNKNOWN_ISSUER, "has another key than the CA");
    assert_false(has_table("ca") || has_table("namesake"));
    for (int round = 0; round < 2; round++) {
        check("under-not-a-ca not-a-ca", "ca", CHAIN_UNSUITABLE, "it is not a CA");
        admits("under-intermediate intermediate", "ca");
        admits("under-namesake", "ca namesake");
        admits("under-foreign", "foreign");
        check("device-1", "namesake", CHAIN_UNKNOWN_ISSUER, "has another key than the CA");
    }
    assert_true(has_table("ca") && has_table("intermediate") && has_table("namesake"));
    assert_false(has_table("not-a-ca") || has_table("foreign"));

    struct certificate ca = parsed("ca");
    struct certificate forged = parsed("device-1");
    forged.signature = parsed("server").signature;
    struct chain_policy trusting_ca = {&ca, 1, .now = policy.now, .tables = policy.tables};
    assert_int_equal(chain_verify(&trusting_ca, &forged, 1, &(struct chain_path){0}, &why),
                     CHAIN_UNKNOWN_ISSUER);
    heap_free(&rig.heap, policy.tables);
    policy.tables = NULL;
    rig_destroy(&rig);
}

TEST(version_1_may_be_a_configured_root_but_no_intermediate)
{
    struct certificate root = parsed("ca");
    struct certificate sent[] = {parsed("under-intermediate"), parsed("intermediate")};
    root.version = sent[1].version = 1;
    root.is_ca = sent[1].is_ca = false;
    why = writer_of(BUFFER_OF(why_room));
    assert_true(chain_check_anchor(&root, &why));
    struct chain_policy trusting_root = {&root, 1, .now = policy.now};
    assert_int_equal(chain_verify(&trusting_root, sent, 2, &(struct chain_path){0}, &why),
                     CHAIN_UNSUITABLE);
    assert_mentions(writer_bytes(&why), "CA CN=intermediate: it is not a CA");
    assert_false(chain_check_anchor(&sent[1], &why));
}

TEST(every_certificate_must_be_in_date)
{
    check("expired", "ca", CHAIN_OUT_OF_DATE,
          "it expired at 2021-03-04T05:06:07Z, and the broker's clock says 2027-01-15T08:00:00Z");
    check("premature", "ca", CHAIN_OUT_OF_DATE, "not valid before 2090-01-02T00:00:00Z");
    check("under-expired-intermediate expired-intermediate", "ca", CHAIN_OUT_OF_DATE,
          "CA CN=expired-intermediate: it expired");
    check("under-old-root", "old-root", CHAIN_OUT_OF_DATE, "(this CA is in trust.operational)");
    admits("device-1", "expired-twin ca");

    policy.now = parsed("expired").not_after;
    admits("expired", "ca");
    policy.now++;
    check("expired", "ca", CHAIN_OUT_OF_DATE, "expired");
    policy.now = 1800000000;
}

static void revoke_only(struct bytes issuer, struct bytes serial)
{
    static uint8_t room[64];
    static struct bytes item;
    struct writer out = writer_of(BUFFER_OF(room));
    revocation_write(&out, issuer, serial);
    item = writer_bytes(&out);
    policy.revoked = (struct config_list){&item, 1};
}

TEST(every_certificate_can_be_revoked)
{
    revoke_only(parsed("ca").subject, HEX("8001"));
    check("numbered", "ca", CHAIN_REVOKED, "serial number 008001 is in tls.revocation_list");
    admits("device-1", "ca");
    revoke_only(parsed("foreign").subject, HEX("8001"));
    admits("numbered", "ca");
    revoke_only(BYTES(""), HEX("77"));
    check("under-second second intermediate", "ca", CHAIN_REVOKED,
          "CA CN=intermediate: its serial");
    check("under-intermediate intermediate", "intermediate ca", CHAIN_REVOKED, "CN=intermediate");
    policy.revoked.count = 0;
}

TEST(certificates_that_all_issue_each_other_end_the_search_early)
{
    check("device-1 looping-twin looping-twin looping-twin looping-twin looping-twin looping-twin "
          "looping-twin",
          "foreign", CHAIN_UNKNOWN_ISSUER, "CN=urMQTT test CA");
}

static void check_identity(const char *name, uint64_t field, const char *text, const char *reason)
{
    struct certificate leaf = parsed(name);
    struct tls_identity identity;
    why = writer_of(BUFFER_OF(why_room));
    assert_int_equal(tls_identity_of(&leaf, field, &identity, &why), text != NULL);
    if (text != NULL) {
        assert_bytes_equal(bytes_at(identity.text, identity.size), bytes_of_string(text));
    } else {
        assert_mentions(writer_bytes(&why), reason);
    }
}

TEST(the_identity_is_exactly_one_printable_name)
{
    char longest[CONFIG_MAX_IDENTITY_SIZE + 1] = {0};
    memset(longest, 'n', CONFIG_MAX_IDENTITY_SIZE);
    check_identity("longest-cn", CONFIG_IDENTITY_CN, longest, NULL);
    check_identity("utf8-cn", CONFIG_IDENTITY_CN, "Gerät-7", NULL);
    check_identity("bmp-cn", CONFIG_IDENTITY_CN, "Gerät-7", NULL);
    check_identity("one-uri", CONFIG_IDENTITY_CN, "one-uri", NULL);
    check_identity("one-uri", CONFIG_IDENTITY_SAN_URI, "spiffe://plant/pump-1", NULL);
    check_identity("two-uris", CONFIG_IDENTITY_SAN_URI, NULL, "it has 2 SAN URIs");
    check_identity("device-1", CONFIG_IDENTITY_SAN_URI, NULL, "it has 0 SAN URIs");
    check_identity("no-cn", CONFIG_IDENTITY_CN, NULL, "it has 0 common names");
    check_identity("two-cns", CONFIG_IDENTITY_CN, NULL, "it has 2 common names");
    check_identity("nul-cn", CONFIG_IDENTITY_CN, NULL, "printable");
    check_identity("escape-cn", CONFIG_IDENTITY_CN, NULL, "printable");
    check_identity("too-long-cn", CONFIG_IDENTITY_CN, NULL, "1 to 255 bytes");
}

TEST(names_are_cut_for_the_log_and_left_for_it_to_escape)
{
    why = writer_of(BUFFER_OF(why_room));
    certificate_write_name(&why, parsed("escape-cn").subject);
    assert_bytes_equal(writer_bytes(&why), BYTES("CN=a\x1b[2J\n"));
    why.size = 0;
    certificate_write_name(&why, parsed("too-long-cn").subject);
    assert_int_equal(why.size, 103);
}

static enum tls_alert admit(const struct config *config, const char *names,
                            struct tls_admission *admission)
{
    why = writer_of(BUFFER_OF(why_room));
    return tls_admit(config, NULL, fixture_certificates(names), policy.now, admission, &why);
}

TEST(the_verdict_needs_nothing_but_the_configuration)
{
    struct config config = fixture_config();
    config.trust_bootstrap = fixture_certificates("foreign");
    struct tls_admission admission;
    assert_int_equal(admit(&config, "under-second second intermediate", &admission), ALERT_NONE);
    assert_bytes_equal(bytes_at(admission.identity.text, admission.identity.size),
                       BYTES("under-second"));
    assert_false(admission.path.is_bootstrap);
    assert_int_equal(admit(&config, "under-foreign", &admission), ALERT_NONE);
    assert_true(admission.path.is_bootstrap);
    assert_int_equal(why.size, 0);
    assert_int_equal(admit(&config, "expired", &admission), ALERT_CERTIFICATE_EXPIRED);
    assert_mentions(writer_bytes(&why), "client certificate CN=expired: it expired at");
    assert_int_equal(admit(&config, "", &admission), ALERT_CERTIFICATE_REQUIRED);
}

TEST(a_second_certificate_for_a_bootstrap_ca_does_not_make_its_clients_operational)
{
    struct config config = fixture_config();
    config.trust_bootstrap = fixture_certificates("lapsed-intermediate");
    struct tls_admission admission;
    assert_int_equal(admit(&config, "under-intermediate intermediate", &admission), ALERT_NONE);
    assert_true(admission.path.is_bootstrap);
}
