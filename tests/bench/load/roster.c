#include "tests/bench/load/roster.h"

#include <openssl/decoder.h>
#include <stdlib.h>

struct roster roster_load(const char *certificates_path, const char *keys_path, size_t count)
{
    struct roster roster = {allocate(count, sizeof *roster.logins), count};
    FILE *certificates = fopen(certificates_path, "re");
    FILE *keys = fopen(keys_path, "re");
    if (certificates == NULL || keys == NULL) {
        die("cannot open the certificates and their keys");
    }
    /* Making a decoder takes far longer than using it. */
    EVP_PKEY *key = NULL;
    OSSL_DECODER_CTX *decoder =
        OSSL_DECODER_CTX_new_for_pkey(&key, "PEM", NULL, NULL, EVP_PKEY_KEYPAIR, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        struct login *login = &roster.logins[i];
        login->certificate = PEM_read_X509(certificates, NULL, NULL, NULL);
        login->key = OSSL_DECODER_from_fp(decoder, keys) ? key : NULL;
        key = NULL;
        if (login->certificate == NULL || login->key == NULL) {
            die("each client needs a certificate and a key of its own");
        }
        snprintf(login->name, sizeof login->name, ROSTER_NAME, i);
    }
    OSSL_DECODER_CTX_free(decoder);
    fclose(certificates);
    fclose(keys);
    return roster;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        X509_free(roster->logins[i].certificate);
        EVP_PKEY_free(roster->logins[i].key);
    }
    free(roster->logins);
}
