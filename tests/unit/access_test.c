/* Who gets in, and what they may do: examples. access_model_test.c has the general case. */
#include <stdio.h>

#include "kernel/access/access.h"
#include "tests/unit/desk.h"
#include "tests/unit/test.h"

#define ADDRESS(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define PLAIN "[plaintext]\nenabled = true\nallow_from = '10.0.0.0/8'\n"

static struct config config;
static uint8_t why_room[256];
static struct writer why;

static void configure(const char *toml)
{
    static uint8_t room[4096];
    struct writer text = writer_of(BUFFER_OF(room));
    write_format(&text, DESK_REQUIRED_KEYS "%s", toml);
    struct source source = desk_source(writer_bytes(&text));
    struct configuration configuration;
    assert_true(source_read(desk_clear(DESK_ARENA_SIZE), &source, &configuration));
    config = configuration.blob.config;
}

static struct subject subject(const char *name, enum proof proof)
{
    struct bytes identity = bytes_of_string(name);
    return (struct subject){{identity, identity}, proof, access_roles(&config, identity, proof)};
}

static const char *name_of(const struct config_key *obstacle)
{
    return obstacle != NULL ? obstacle->name : "";
}

static const char *publishing(const char *name, enum proof proof, const char *topic)
{
    struct subject who = subject(name, proof);
    return name_of(access_bars_publishing(&config, &who, bytes_of_string(topic)));
}

static const char *subscribing(const char *name, enum proof proof, const char *filter)
{
    struct subject who = subject(name, proof);
    bool needs_checks = false;
    const struct config_key *obstacle =
        access_bars_subscribing(&config, &who, bytes_of_string(filter), &needs_checks);
    return obstacle == NULL && needs_checks ? "checked" : name_of(obstacle);
}

static const char *entering(const char *name, enum proof proof)
{
    struct subject who = subject(name, proof);
    return name_of(access_bars(&config, &who));
}

static struct admission admit(struct applicant applicant)
{
    why = writer_of(BUFFER_OF(why_room));
    applicant.has_user_name = applicant.user_name.data != NULL;
    struct admission admission = access_admit(&config, &applicant, &why);
    assert_int_equal(why.size > 0, admission.key != NULL);
    return admission;
}

static void assert_admitted(struct admission admission, enum admission_verdict verdict,
                            const char *identity)
{
    assert_int_equal(admission.verdict, verdict);
    assert_bytes_equal(admission.identity, bytes_of_string(identity));
}

static void assert_refused(struct admission admission, enum admission_verdict verdict,
                           const char *key)
{
    assert_int_equal(admission.verdict, verdict);
    assert_string_equal(name_of(admission.key), key);
}

TEST(a_role_needs_an_operational_certificate)
{
    configure("acl.service_ids = ['backend', 'svc-*']\n" PLAIN);
    assert_int_equal(subject("svc-", PROOF_CERTIFICATE).roles, ROLE_SERVICE);
    assert_int_equal(subject("svc", PROOF_CERTIFICATE).roles, 0);
    assert_int_equal(subject("backend2", PROOF_CERTIFICATE).roles, 0);
    assert_string_equal(subscribing("svc-1", PROOF_CERTIFICATE, "devices/#"), "");
    assert_string_equal(subscribing("svc-1", PROOF_CERTIFICATE, "#"), "acl.service_subscribe");
    assert_string_equal(subscribing("operator", PROOF_CERTIFICATE, "$SYS/#"), "");
    assert_string_equal(publishing("backend", PROOF_PASSWORD, "fleet/x"), "acl.device_publish");
    assert_string_equal(publishing("backend", PROOF_PLAIN, "fleet/x"), "plaintext.acl_publish");
    assert_string_equal(publishing("backend", PROOF_BOOTSTRAP, "fleet/x"), "trust.bootstrap");
    for (enum proof proof = PROOF_BOOTSTRAP; proof <= PROOF_PLAIN; proof++) {
        assert_string_equal(subscribing("operator", proof, "$SYS/#"), "acl.operator_ids");
    }
}

TEST(names_of_the_greatest_size_are_matched)
{
    char name[CONFIG_MAX_IDENTITY_SIZE + 1] = {0};
    memset(name, 'n', CONFIG_MAX_IDENTITY_SIZE);
    char toml[1024];
    snprintf(toml, sizeof toml,
             "[acl]\nservice_ids = '%.254s*'\nrule = {ids='%s', topics='x', access='write'}", name,
             name);
    configure(toml);
    assert_int_equal(subject(name, PROOF_CERTIFICATE).roles, ROLE_SERVICE);
    assert_string_equal(publishing(name, PROOF_CERTIFICATE, "x"), "");
}

TEST(no_rule_opens_the_brokers_own_topics_but_one_can_close_them)
{
    configure("acl.device_publish = ['{id}/#', '#']\nacl.rule = [\n"
              "{ids='*', topics=['$SYS/#', '$urmqtt/#', '$other/#'], access='readwrite'},\n"
              "{ids='operator', topics='$SYS/console/#', access='deny'}]");
    assert_string_equal(publishing("d", PROOF_CERTIFICATE, "$other/x"), "");
    assert_string_equal(publishing("$SYS", PROOF_CERTIFICATE, "$SYS/x"), "acl.operator_ids");
    assert_string_equal(publishing("operator", PROOF_CERTIFICATE, "$SYS"), "acl.operator_ids");
    assert_string_equal(subscribing("operator", PROOF_CERTIFICATE, "$urmqtt/#"),
                        "control.service_ids");
    assert_string_equal(subscribing("operator", PROOF_CERTIFICATE, "$SYS/console/+"), "acl.rule");
    assert_string_equal(subscribing("operator", PROOF_CERTIFICATE, "$SYS/#"), "checked");
    assert_string_equal(subscribing("operator", PROOF_CERTIFICATE, "$SYS/broker/#"), "");
}

TEST(without_via_a_grant_spares_the_plain_listener_and_a_deny_does_not)
{
    configure("acl.rule = [{ids='*', topics='news', access='read'},\n"
              "{ids='d', topics=['+/d/cmd/reset'], access='deny'}]\n" PLAIN);
    assert_string_equal(subscribing("d", PROOF_PASSWORD, "news"), "");
    assert_string_equal(subscribing("d", PROOF_PLAIN, "news"), "plaintext.acl_subscribe");
    assert_string_equal(subscribing("d", PROOF_BOOTSTRAP, "news"), "trust.bootstrap");
    assert_string_equal(publishing("d", PROOF_BOOTSTRAP, "provision/d/cmd"), "");
    assert_string_equal(publishing("d", PROOF_BOOTSTRAP, "provision/d/cmd/reset"), "acl.rule");
    assert_string_equal(publishing("d", PROOF_PLAIN, "devices/d/cmd/reset"), "acl.rule");
    assert_string_equal(subscribing("d", PROOF_PLAIN, "devices/d/cmd/#"), "checked");
}

TEST(the_allowlist_spares_only_operators)
{
    configure("registry = {mode = 'allowlist', allow = ['d', 'new-*']}");
    for (enum proof proof = PROOF_CERTIFICATE; proof <= PROOF_PLAIN; proof++) {
        assert_string_equal(entering("d", proof), "");
        assert_string_equal(entering("new-1", proof), "");
        assert_string_equal(entering("d2", proof), "registry.allow");
        assert_string_equal(entering("backend", proof), "registry.allow");
        assert_string_equal(entering("operator", proof),
                            proof == PROOF_CERTIFICATE ? "" : "registry.allow");
    }
}

TEST(a_certificate_decides_and_else_the_user_name)
{
    configure("");
    struct applicant user = {PROOF_PASSWORD, .user_name = BYTES("u")};
    assert_refused(admit(user), ADMISSION_FORBIDDEN, "tls.client_auth");
    config.tls_client_auth = CONFIG_CLIENT_AUTH_EITHER;
    assert_admitted(admit(user), ADMISSION_NEEDS_PASSWORD, "u");
    struct applicant both = {PROOF_CERTIFICATE, BYTES("d"), .user_name = BYTES("\xff")};
    assert_admitted(admit(both), ADMISSION_GRANTED, "d");
    assert_refused(admit((struct applicant){.proof = PROOF_PASSWORD}), ADMISSION_BAD_LOGIN,
                   "tls.client_auth");

    uint8_t too_long[CONFIG_MAX_IDENTITY_SIZE + 1];
    memset(too_long, 'u', sizeof too_long);
    struct bytes bad_names[] = {BYTES(""), BYTES("a\nb"), BYTES("a\0"), BYTES_OF(too_long)};
    for (size_t i = 0; i < COUNT_OF(bad_names); i++) {
        struct applicant bad = {PROOF_PASSWORD, .user_name = bad_names[i]};
        assert_refused(admit(bad), ADMISSION_BAD_LOGIN, "accounts.file");
    }

    user.client_id = both.client_id = BYTES("d");
    assert_admitted(admit(both), ADMISSION_GRANTED, "d");
    assert_refused(admit(user), ADMISSION_BAD_CLIENT_ID, "acl.client_id");
    config.acl_client_id = CONFIG_CLIENT_ID_ANY;
    assert_admitted(admit(user), ADMISSION_NEEDS_PASSWORD, "u");
}

TEST(the_plain_listener_has_three_logins)
{
    struct applicant client = {PROOF_PLAIN, .address = ADDRESS(10, 1, 2, 3),
                               .client_id = BYTES("esp"), .user_name = BYTES("esp")};
    configure("plaintext.allow_from = '10.0.0.0/8'");
    assert_false(access_allows_plain_from(&config, client.address));
    assert_refused(admit(client), ADMISSION_FORBIDDEN, "plaintext.enabled");
    config.plaintext_enabled = true;
    assert_admitted(admit(client), ADMISSION_NEEDS_PASSWORD, "esp");

    configure(PLAIN "auth = 'anonymous'");
    assert_admitted(admit(client), ADMISSION_GRANTED, "lan");

    configure(PLAIN "auth = 'ip'\nip_identities = [{from='10.1.2.3', id='boiler'},\n"
                    "{from='10.1.0.0/16', id='site'}, {from='11.0.0.1', id='outside'}]");
    assert_admitted(admit(client), ADMISSION_GRANTED, "boiler");
    client.address++;
    assert_admitted(admit(client), ADMISSION_GRANTED, "site");
    client.address = ADDRESS(10, 2, 0, 0);
    assert_refused(admit(client), ADMISSION_FORBIDDEN, "plaintext.ip_identities");
    client.address = ADDRESS(11, 0, 0, 1);
    assert_refused(admit(client), ADMISSION_FORBIDDEN, "plaintext.allow_from");
}
