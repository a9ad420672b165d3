#include "urmqtt-config/cli/remote_tls.h"

#include <openssl/x509v3.h>

#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/lib/credential_file.h"
#include "urmqtt-config/lib/hex.h"

#define OR_PIN "or trust its key alone with --pin"

static X509 *certificate_of(struct bytes der)
{
    return d2i_X509(NULL, &der.data, (long)der.size);
}

static EVP_PKEY *private_key_of(struct bytes der)
{
    return d2i_AutoPrivateKey(NULL, &der.data, (long)der.size);
}

static bool pin_of_key(const EVP_PKEY *key, struct digest *pin)
{
    uint8_t *der = NULL;
    int size = key != NULL ? i2d_PUBKEY(key, &der) : 0;
    if (size > 0) {
        *pin = digest_of(bytes_at(der, size));
    }
    OPENSSL_free(der);
    return size > 0;
}

bool remote_pin_of(struct bytes certificate, struct digest *pin)
{
    X509 *parsed = certificate_of(certificate);
    bool found = parsed != NULL && pin_of_key(X509_get0_pubkey(parsed), pin);
    X509_free(parsed);
    return found;
}

static bool load(struct credentials *credentials, const struct config_key *like, const char *path,
                 union config_value *value)
{
    struct credential_entry entry = {.text = bytes_of_string(path)};
    return credentials_load(credentials, like, &entry, 1, value);
}

static bool load_pin(struct credentials *credentials, const char *text, struct digest *pin)
{
    if (hex_decode(bytes_of_string(text), BUFFER_OF(pin->bytes))) {
        return true;
    }
    if (!path_exists(text)) {
        return diagnose_error(credentials->diagnostics, NOWHERE,
                              "--pin is neither 64 hexadecimal digits nor a file; give the "
                              "broker's certificate, its key, or the SHA-256 of its public key");
    }
    struct credential_entry entry = {.text = bytes_of_string(text)};
    struct credential_file *file = credential_file_open(credentials, &entry, PIECE_CERTIFICATE);
    if (file == NULL) {
        return false;
    }
    const struct piece *public_key = piece_find(file->inventory.first, PIECE_PUBLIC_KEY);
    union config_value value;
    bool found = true;
    if (inventory_count(&file->inventory, PIECE_CERTIFICATE) > 0) {
        if (!load(credentials, CONFIG_KEY(tls_cert), text, &value)) {
            return false;
        }
        found = remote_pin_of(value.list.items[0], pin);
    } else if (public_key != NULL) {
        *pin = digest_of(public_key->der);
    } else {
        if (!load(credentials, CONFIG_KEY(tls_key), text, &value)) {
            return false;
        }
        EVP_PKEY *key = private_key_of(value.bytes);
        found = pin_of_key(key, pin);
        EVP_PKEY_free(key);
    }
    return found || diagnose_error(credentials->diagnostics, location_of_file(text),
                                   "OpenSSL cannot read its key; give --pin the SHA-256");
}

static bool load_authorities(struct credentials *credentials, const char *path, SSL_CTX *context)
{
    union config_value authorities;
    if (!load(credentials, CONFIG_KEY(trust_operational), path, &authorities)) {
        return false;
    }
    /* One that OpenSSL cannot read is simply not trusted. */
    for (size_t i = 0; i < authorities.list.count; i++) {
        X509 *authority = certificate_of(authorities.list.items[i]);
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority);
        X509_free(authority);
    }
    return true;
}

static bool present_chain(SSL_CTX *context, struct config_list chain)
{
    bool taken = true;
    for (size_t i = 0; taken && i < chain.count; i++) {
        X509 *one = certificate_of(chain.items[i]);
        taken = one != NULL && (i == 0 ? SSL_CTX_use_certificate(context, one)
                                       : SSL_CTX_add1_chain_cert(context, one)) == 1;
        X509_free(one);
    }
    return taken;
}

static bool load_identity(struct remote_tls *tls, struct credentials *credentials,
                          const char *chain_path, const char *key_path)
{
    union config_value chain;
    union config_value secret;
    if (!load(credentials, CONFIG_KEY(tls_cert), chain_path, &chain) ||
        !load(credentials, CONFIG_KEY(tls_key), key_path, &secret)) {
        return false;
    }
    tls->own_chain = chain.list;
    if (!present_chain(tls->context, chain.list)) {
        return diagnose_error(credentials->diagnostics, location_of_file(chain_path),
                              "OpenSSL finds it malformed or too weak; have a new one issued");
    }
    EVP_PKEY *key = private_key_of(secret.bytes);
    bool fits = key != NULL && SSL_CTX_use_PrivateKey(tls->context, key) == 1 &&
                SSL_CTX_check_private_key(tls->context) == 1;
    EVP_PKEY_free(key);
    return fits ||
           diagnose_error(credentials->diagnostics, location_of_file(key_path),
                          "it is not the key of %s; give --cert and --key as a pair", chain_path);
}

static int verify_chain(X509_STORE_CTX *store, const char *host)
{
    X509_VERIFY_PARAM *rules = X509_STORE_CTX_get0_param(store);
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (X509_VERIFY_PARAM_set1_ip_asc(rules, host) != 1 &&
        (host[0] == '\0' || X509_VERIFY_PARAM_set1_host(rules, host, 0) != 1)) {
        return X509_V_ERR_HOSTNAME_MISMATCH;
    }
    if (X509_verify_cert(store) == 1) {
        return X509_V_OK;
    }
    int error = X509_STORE_CTX_get_error(store);
    return error != X509_V_OK ? error : X509_V_ERR_UNSPECIFIED;
}

/* RFC 8446, 2: the client sends its certificate only after the server has proved this key. */
static int on_certificate(X509_STORE_CTX *store, void *context)
{
    struct remote_tls *tls = context;
    if (!tls->has_pin) {
        tls->verdict = verify_chain(store, tls->host);
    } else if (pin_of_key(X509_get0_pubkey(X509_STORE_CTX_get0_cert(store)), &tls->key_shown) &&
               bytes_equal(BYTES_OF(tls->key_shown.bytes), BYTES_OF(tls->pin.bytes))) {
        tls->verdict = X509_V_OK;
    } else {
        tls->verdict = X509_V_ERR_CERT_REJECTED;
    }
    X509_STORE_CTX_set_error(store, tls->verdict);
    return tls->verdict == X509_V_OK;
}

static void on_progress(const SSL *connection, int where, int value)
{
    struct remote_tls *tls = SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection));
    if ((where & SSL_CB_READ_ALERT) == SSL_CB_READ_ALERT && value >> 8 == SSL3_AL_FATAL) {
        tls->alert = value & 0xff;
    }
}

bool remote_tls_load(struct remote_tls *tls, struct call *call)
{
    tls->context = SSL_CTX_new(TLS_client_method());
    if (tls->context == NULL || SSL_CTX_set_min_proto_version(tls->context, TLS1_3_VERSION) != 1) {
        return diagnose_error(call->diagnostics, NOWHERE, "this system's OpenSSL has no TLS 1.3");
    }
    SSL_CTX_set_app_data(tls->context, tls);
    SSL_CTX_set_info_callback(tls->context, on_progress);
    SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(tls->context, on_certificate, tls);
    SSL_CTX_set_mode(tls->context, SSL_MODE_NO_AUTO_CHAIN);

    struct file_source files = file_source_in(call, NULL);
    struct credentials credentials = {
        .arena = call->arena, .diagnostics = call->diagnostics, .files = &files, .now = call->now};
    tls->has_pin = option_given(call, "pin");
    bool trusts = tls->has_pin
                      ? load_pin(&credentials, option_value(call, "pin"), &tls->pin)
                      : load_authorities(&credentials, option_value(call, "cafile"), tls->context);
    return trusts &&
           load_identity(tls, &credentials, option_value(call, "cert"), option_value(call, "key"));
}

void remote_tls_expect(struct remote_tls *tls, const char *host)
{
    tls->host = host;
    tls->verdict = X509_V_OK;
    tls->key_shown = (struct digest){0};
    tls->alert = 0;
}

static const char *verdict_text(int verdict)
{
    switch (verdict) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return "or one of its CAs has expired; renew it, " OR_PIN;
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return "is not valid yet; check this machine's clock, " OR_PIN;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return "is for another name; give --host a name that it lists, " OR_PIN;
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
        return "is self-signed; trust its key with --pin";
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
        return "is not from a CA in --cafile; give the CA that issued tls.cert, " OR_PIN;
    default:
        return NULL;
    }
}

static const char *alert_text(int alert)
{
    switch (alert) {
    case SSL_AD_UNKNOWN_CA:
        return "does not know its CA; use one from a CA in trust.operational";
    case SSL_AD_CERTIFICATE_EXPIRED:
        return "finds it expired or not valid yet; renew it, or check the broker's clock";
    case SSL_AD_CERTIFICATE_REVOKED:
        return "has it revoked; have a new one issued";
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_CERTIFICATE_REQUIRED:
        return "finds it unfit for a client; the broker's log says why";
    default:
        return NULL;
    }
}

bool remote_tls_explain(const struct remote_tls *tls, struct writer *why)
{
    if (tls->verdict != X509_V_OK && tls->has_pin) {
        write_string(why, "the broker's key is not the pinned one, so nothing was sent: it shows ");
        write_hex(why, BYTES_OF(tls->key_shown.bytes));
        write_string(why, "; check --host and --pin");
    } else if (verdict_text(tls->verdict) != NULL) {
        write_format(why, "the broker's certificate %s", verdict_text(tls->verdict));
    } else if (tls->verdict != X509_V_OK) {
        write_format(why, "the broker's certificate is not valid (%s); replace it, " OR_PIN,
                     X509_verify_cert_error_string(tls->verdict));
    } else if (alert_text(tls->alert) != NULL) {
        write_format(why, "your certificate is refused: the broker %s", alert_text(tls->alert));
    } else if (tls->alert != 0) {
        write_format(why, "the broker ended TLS with \"%s\"; its log says why",
                     SSL_alert_desc_string_long(tls->alert));
    }
    return tls->verdict != X509_V_OK || tls->alert != 0;
}
