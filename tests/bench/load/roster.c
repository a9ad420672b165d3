#include "tests/bench/load/roster.h"

#include <stdlib.h>

struct roster roster_load(const char *certificates_path, const char *keys_path, size_t count)
{
    struct roster roster = {allocate(count, sizeof *roster.logins), count};
    FILE *certificates = fopen(certificates_path, "re");
    FILE *keys = fopen(keys_path, "re");
    if (certificates == NULL || keys == NULL) {
        die("cannot open the certificates and their keys");
    }
    for (size_t i = 0; i < count; i++) {
        struct login *login = &roster.logins[i];
        login->certificate = PEM_read_X509(certificates, NULL, NULL, NULL);
        login->key = PEM_read_PrivateKey(keys, NULL, NULL, NULL);
        if (login->certificate == NULL || login->key == NULL) {
            die("each client needs a certificate and a key of its own");
        }
        snprintf(login->name, sizeof login->name, ROSTER_NAME, i);
    }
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
