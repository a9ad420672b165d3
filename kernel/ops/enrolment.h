/* An image without a server key serves under a throwaway one, and only those who can push. */
#pragma once

#include "cfgformat/digest.h"
#include "cfgformat/schema.h"
#include "kernel/crypto/csprng.h"

/* It points into itself. */
struct enrolment {
    struct digest pin; /* the SHA-256 of its SubjectPublicKeyInfo */
    struct bytes key;
    struct bytes certificate;
    uint8_t key_room[128];
    uint8_t certificate_room[512];
};

void enrolment_init(struct enrolment *enrolment, struct csprng *random);

/* For a configuration that config_enrols(). */
void enrolment_lay_over(const struct enrolment *enrolment, struct config *config);
